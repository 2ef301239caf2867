# The Go loops in place of the assembly.
need_gpu
go test -short -tags noasm $(packages agg internal/{kernel,exact,vec,group,state,aggregate,expr})
