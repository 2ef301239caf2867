# The packages that start goroutines or are shared between them.
need_gpu
go test -race -short $(packages agg files flight \
  internal/{budget,cpu,device,dispatch,driver,gpu,order,parallel,store,vec})
