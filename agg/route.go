package agg

import (
	"github.com/sumac/sumac/cpu"
	"github.com/sumac/sumac/internal/backend"
	"github.com/sumac/sumac/internal/fault"
	"github.com/sumac/sumac/internal/plan"
)

// An Explanation says which route a query took, and why.
type Explanation struct {
	// Backend is GPU if the GPU aggregated any rows, and otherwise CPU.
	Backend Backend
	Reason  string
}

// String gives the explanation as lines of text. The first starts with
// "backend: cpu" or "backend: gpu".
func (x Explanation) String() string { return "backend: " + x.Backend.String() + " (" + x.Reason + ")" }

// A router chooses the backends of one execution.
type router struct{}

func (e *Engine) newRouter(_ *plan.Plan, wanted Backend) (*router, error) {
	if wanted == GPU {
		return nil, fault.Declined("this build has no GPU backend")
	}
	return new(router), nil
}

func (r *router) Route(*backend.Job, backend.Progress) (backend.Backend, error) {
	return cpu.New(), nil
}

func (r *router) explain() Explanation { return Explanation{CPU, "this build has no GPU backend"} }
