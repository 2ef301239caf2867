# The release builds, of which the arm64 one must give the same answers.
debian qemu-user-static
need_python
# Each platform compiles every dependency anew, so macOS is built for one processor.
TARGETS="linux/amd64 linux/arm64 darwin/arm64 windows/amd64" scripts/release "$SCRATCH/dist"
printf '#!/bin/sh\nexec qemu-aarch64-static "%s" "$@"\n' "$SCRATCH/dist/sumac-linux-arm64" >"$SCRATCH/sumac-arm64"
chmod +x "$SCRATCH/sumac-arm64"
"$python" tests/conformance/run.py --sumac "$SCRATCH/sumac-arm64"
