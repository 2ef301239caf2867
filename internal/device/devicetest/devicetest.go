// Package devicetest opens the GPU for tests.
package devicetest

import (
	"os"
	"testing"

	"github.com/sumac/sumac/internal/device"
)

// Open returns the device. Without one it skips the test, or fails it if the
// environment has SUMAC_REQUIRE_GPU=1. The test also fails if it leaks a
// buffer, so it must not run in parallel with others that use the device.
func Open(t testing.TB) *device.Device {
	t.Helper()
	dev, err := device.Open()
	if err != nil {
		if os.Getenv("SUMAC_REQUIRE_GPU") == "1" {
			t.Fatalf("SUMAC_REQUIRE_GPU is set: %v", err)
		}
		t.Skipf("skipping a GPU test: %v", err)
	}
	before := dev.LiveBytes()
	t.Cleanup(func() {
		if leaked := dev.LiveBytes() - before; leaked != 0 {
			t.Errorf("%d bytes of device memory were not released", leaked)
		}
	})
	return dev
}
