# The release builds, of which the arm64 one must give the same answers.
debian qemu-user-static
need_python
scripts/release "$SCRATCH/dist"
printf '#!/bin/sh\nexec qemu-aarch64-static "%s" "$@"\n' "$SCRATCH/dist/sumac-linux-arm64" >"$SCRATCH/sumac-arm64"
chmod +x "$SCRATCH/sumac-arm64"
"$python" tests/conformance/run.py --sumac "$SCRATCH/sumac-arm64"
