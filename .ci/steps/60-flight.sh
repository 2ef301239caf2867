# The real server, with pyarrow's client and with arrow-go v18's Flight SQL driver.
debian openssl
need_gpu
need_python
need_sumac
export SUMAC=$sumac
"$python" -m unittest discover -s tests/flight
(cd tests/flightsql && go test -count 1 .)
