need_linters
"$linters/ruff" check .
# A folder at a time, since scripts in different folders may share a name.
for folder in $(sources '*.py' | xargs -n1 dirname | sort -u); do
  "$linters/mypy" --cache-dir "$SCRATCH/mypy" $(sources ":(glob)$folder/*.py")
done
