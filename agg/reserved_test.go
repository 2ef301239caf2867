package agg

// Reserved returns the bytes that the engine's queries and tables hold.
func (e *Engine) Reserved() int64 { return e.budget.Used() }
