_target_: zs6d_bop.render.raster.RasterRenderer
