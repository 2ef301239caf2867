need_gpu
need_python
need_sumac
for backend in cpu gpu auto; do
  echo "backend $backend"
  "$python" tests/conformance/run.py --sumac "$sumac" --backend "$backend" --part core,query,tensor
done
