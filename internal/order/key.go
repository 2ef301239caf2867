package order

// A Key is one column of a sort order.
type Key struct {
	Column     int
	Descending bool
	NullsFirst bool
}
