# @package _global_
# The defaults of zs6d_bop.method.Method.
