package vec

// A Run is rows [Lo, Hi).
type Run struct{ Lo, Hi int }

// Runs returns dst holding the runs of consecutive rows, which must ascend.
func Runs(dst []Run, rows []int32) []Run {
	dst = dst[:0]
	for len(rows) > 0 {
		n := 1
		for _, leap := range [...]int{16, 1} {
			for n+leap <= len(rows) && int(rows[n+leap-1]-rows[0]) == n+leap-1 {
				n += leap
			}
		}
		dst, rows = append(dst, Run{int(rows[0]), int(rows[0]) + n}), rows[n:]
	}
	return dst
}

// TakeRuns is Take for rows given as runs.
func (b *Buffer) TakeRuns(v *Vector, runs []Run) *Vector {
	b.Reset(v.Type)
	for _, run := range runs {
		b.AppendEncoded(v, run.Lo, run.Hi)
	}
	return &b.Vector
}
