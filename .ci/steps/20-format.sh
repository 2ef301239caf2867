unformatted=$(sources '*.go' | xargs gofmt -l)
if [ -n "$unformatted" ]; then
  echo "gofmt would change:" $unformatted
  exit 1
fi
