# The packages that start goroutines or are shared between them.
need_gpu
go test -race -short $(packages agg cpu gpu dispatch files flight \
  internal/{budget,device,driver,order,parallel,store,vec})
