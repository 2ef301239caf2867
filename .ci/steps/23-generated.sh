# Generated code and module files are what their tools would write.
for module in $(modules); do
  go mod tidy -C "$module" -diff
done
# In a copy, so that the work tree is not changed.
copy=$SCRATCH/generated
mkdir "$copy"
sources | xargs -d '\n' cp --parents -t "$copy"
go generate -C "$copy" ./...
(cd "$copy" && find . -type f) | while read -r file; do
  cmp "$file" "$copy/$file" || { echo "$file is stale: run go generate ./..."; exit 1; }
done
