package reduce

import (
	"context"
	"math"

	"github.com/apache/arrow/go/v17/arrow/decimal128"
)

// A Pruning tells which groups are wanted of a job, so that the device can keep back most
// of the others. It never keeps back a wanted one, but may send more: the caller still
// tests and ranks the groups that come.
//
// The device gives each group a score of 32 bits (score.wgsl). A count's is exact. That of
// a sum or a mean is a float32 near it, so thresholds are lowered by more than its error.
type Pruning struct {
	// Within are ranges that a wanted group's statistics lie in.
	Within []Range
	// If Best is above 0, only so many are wanted of the groups that lie in every range:
	// the first by Order and among equals by Then, and any that tie with those. Either may be nil.
	Best  int
	Order *Ranking
	Then  *KeyOrder
	// SumBits has, for some Sum measures of integers, the bits that their totals must fit.
	// If one could exceed them all groups come back, so that the caller finds the overflow.
	SumBits map[int]int
}

// A Statistic is the value of a Count, Sum, Min or Max, or the mean of a Sum's values.
// All but the first are null for a group without values.
type Statistic struct {
	Measure int
	Mean    bool
}

// A Range holds the numbers from Lo to Hi. A null lies in none.
type Range struct {
	Statistic
	Lo, Hi float64
}

// A Ranking puts groups in order.
type Ranking struct {
	Statistic
	Descending, NullsFirst bool
}

const (
	// sumSlack is several times the error of a sum's or mean's score, in its last place.
	sumSlack = 64
	// A sum is scored in units of 2^scoreUnit of its lowest bit, so that one of maxTameWords
	// stays within the range of a float32, even when it is divided by a count.
	scoreUnit = 64
)

// A scoreShape describes a statistic to score.wgsl. Its strings are parameters.
type scoreShape struct {
	Kind         string // "count", "sum", "mean" or "extreme"
	Count, Value string // where the planes of those are
	Words        int
	Lo, Hi       string // of a range
	Flip, Null   string // of a ranking: the bits to invert, and the score of a null
}

// prune scores the groups, and sets the least score that packing takes.
func (x *execution) prune(ctx context.Context) error {
	p := x.job.Pruning
	if p == nil || x.keys.slots < x.job.Tuning.PrunedSlots || x.mayOverflow(p.SumBits) {
		return nil
	}
	b := x.newBuilder()
	b.params[paramStart] = uint32(x.planeStart(0))
	ranked := p.Best > 0 && p.Best < x.keys.slots/2 && (p.Order == nil || x.canScore(p.Order.Statistic))
	for _, r := range p.Within {
		op := x.job.Measures[r.Measure].Op
		// A group that is let through in doubt must not take the place of a wanted one.
		ranked = ranked && op == Count
		if (op == Count || op == Sum) && x.canScore(r.Statistic) {
			b.shape.Ranges = append(b.shape.Ranges, b.describeRange(r))
		}
	}
	if !ranked && b.shape.Ranges == nil {
		return nil
	}
	if ranked && p.Order != nil {
		b.shape.Ranking = b.describeRanking(*p.Order)
	}
	var err error
	x.scores, err = x.alloc(storedBytes(x.keys.slots, 32) / 4)
	if err != nil {
		return err
	}
	x.leastScore = 1
	if err := b.launch(x.dev, x.commands, "score.wgsl", x.keys.slots, x.state, x.scores); err != nil || !ranked {
		return err
	}
	if p.Order != nil {
		slack := map[Op]int64{Count: 0, Sum: sumSlack, Min: 1, Max: 1}[x.job.Measures[p.Order.Measure].Op] // 1 for the two zeros
		if err := x.findLeastScore(ctx, p.Best, slack); err != nil {
			return err
		}
	}
	if !x.breaksTies(p) {
		return nil
	}
	return x.breakTies(ctx, p)
}

// findLeastScore selects the score of the last of the best groups, less its possible error.
func (x *execution) findLeastScore(ctx context.Context, best int, slack int64) error {
	if err := x.commands.Submit(); err != nil {
		return err
	}
	// Scores are stored less 2^31, since columns are signed.
	scores := &Column{Rows: x.keys.slots, bits: 32, values: x.scores}
	least, most := decimal128.FromI64(math.MinInt32+1), decimal128.FromI64(math.MaxInt32)
	scores.Stats.include(least, most)
	lastWanted := func(n int64) int64 { return max(n-int64(best), 0) }
	found, err := Run(ctx, x.dev, &Job{
		Segments: []Segment{{Rows: scores.Rows, Columns: []*Column{scores}}},
		Filter:   Within{Lo: least, Hi: most},
		Measures: []Measure{{Op: Select, Ranks: []RankFunc{lastWanted}}},
		Tuning:   x.job.Tuning,
	})
	if err != nil {
		return err
	}
	defer found.Close()
	if found.Len > 0 {
		aboveLeast := int64(found.answers[0][0].of(0)[0])
		x.leastScore = uint32(max(1+aboveLeast-slack, 1))
	}
	return nil
}

func (l *layout) mayOverflow(sumBits map[int]int) bool {
	for m, bits := range sumBits {
		if !l.sumFits(m, bits) {
			return true
		}
	}
	return false
}

// canScore reports whether a statistic's results rank as its scores do. Those of floats do
// not if there are NaNs, or if rounding could make distant ones tie at zero or infinity.
func (l *layout) canScore(s Statistic) bool {
	m := &l.job.Measures[s.Measure]
	if m.Op == Sum {
		return l.isTameSum(s.Measure)
	}
	return m.Op == Count || !l.stats[m.Column].special
}

func (b *builder) describeStatistic(s Statistic) scoreShape {
	cells := &b.measures[s.Measure]
	shape := scoreShape{Kind: "count", Count: b.param(uint32(b.planeStart(cells.count.plane)))}
	switch op := b.job.Measures[s.Measure].Op; {
	case op == Count:
		return shape
	case op != Sum:
		shape.Kind = "extreme"
	case s.Mean:
		shape.Kind = "mean"
	default:
		shape.Kind = "sum"
	}
	shape.Value = b.param(uint32(b.planeStart(cells.values[0].plane)))
	shape.Words = cells.values[0].words
	return shape
}

func (b *builder) describeRange(r Range) scoreShape {
	shape := b.describeStatistic(r.Statistic)
	lo, hi := math.Ceil(r.Lo), math.Floor(r.Hi)
	if shape.Kind != "count" {
		sum := b.measures[r.Measure].values[0]
		unit := sum.band.base - b.stats[sum.column].bias() + scoreUnit
		lo, hi = sumScore(math.Ldexp(r.Lo, -unit))-sumSlack, sumScore(math.Ldexp(r.Hi, -unit))+sumSlack
	} else if hi < 0 { // no count is
		lo, hi = 1, 0
	}
	word := func(bound float64) uint32 { return uint32(min(max(bound, 0), math.MaxUint32)) }
	shape.Lo, shape.Hi = b.param(word(lo)), b.param(word(hi))
	return shape
}

// sumScore is the score that score.wgsl gives a sum of so many units.
func sumScore(units float64) float64 {
	magnitude := float32(min(math.Abs(units), math.MaxFloat32))
	return 1<<31 + math.Copysign(float64(math.Float32bits(magnitude)), units)
}

func (b *builder) describeRanking(r Ranking) scoreShape {
	shape := b.describeStatistic(r.Statistic)
	var flip, null uint32
	if isInverted := b.job.Measures[r.Measure].Op == Min; r.Descending == isInverted {
		flip = math.MaxUint32
	}
	if r.NullsFirst {
		null = math.MaxUint32
	}
	shape.Flip, shape.Null = b.param(flip), b.param(null)
	return shape
}
