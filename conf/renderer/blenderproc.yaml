# BlenderProc, in a side environment that is made on first use.
_target_: zs6d_bop.render.blenderproc.BlenderProcRenderer
