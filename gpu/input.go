package gpu

import (
	"context"
	"errors"
	"fmt"
	"sort"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/sumac/sumac/internal/base/parallel"
	"github.com/sumac/sumac/internal/column/source"
	"github.com/sumac/sumac/internal/column/vec"
	"github.com/sumac/sumac/internal/groupby/state"
	"github.com/sumac/sumac/internal/query/expr"
)

// An input is a column that a query needs on the device: the values of an
// expression over the table's rows, or their codes.
type input struct {
	expr    expr.Expr
	columns []int // the table's column for each of the expression's numbers
	coded   bool
	ranked  bool   // its codes are then translated, to sort as its values do
	tensor  bool   // its elements are wanted, for package cellwise
	name    string // the same for the same contents, in any query
}

func newInput(e expr.Expr, columns []int, coded bool) *input {
	name := e.String()
	expr.Columns(e, func(c *expr.Column) { name += " #" + strconv.Itoa(columns[c.Index]) })
	if coded {
		name += " coded"
	}
	return &input{expr: e, columns: columns, coded: coded, name: name}
}

// positionsInput has each row's place in the table. Its expression only gives its type.
var positionsInput = &input{expr: expr.NewColumn(0, "position", arrow.PrimitiveTypes.Int32), name: "\x00positions"}

// A numberingOfRows is the parent of a table's positions, which hold until it loses rows.
type numberingOfRows struct{ removals int64 }

func (numberingOfRows) Bytes() int64 { return 0 }
func (numberingOfRows) Release()     {}

// stored reports whether the input is a column as the table holds it.
func (in *input) stored() bool {
	_, bare := in.expr.(*expr.Column)
	return bare && !in.coded && in != positionsInput
}

// hostWork is what a row costs the host before it is uploaded, against computing one value.
func (in *input) hostWork(schema *arrow.Schema) int64 {
	const numberingText = 16
	column, bare := in.expr.(*expr.Column)
	switch {
	case in.stored():
		return 0
	case !in.coded || hasValues(in.expr.Type()):
		return 1
	case bare && schema.Field(in.columns[column.Index]).Type.ID() == arrow.DICTIONARY:
		return 1
	}
	return numberingText
}

// zeroCopy reports whether the table's own buffers can be uploaded unchanged.
func (in *input) zeroCopy(schema *arrow.Schema) bool {
	if !in.stored() {
		return false
	}
	t := schema.Field(in.columns[in.expr.(*expr.Column).Index]).Type
	fixed, ok := t.(arrow.FixedWidthDataType)
	return ok && t.ID() != arrow.DICTIONARY && fixed.BitWidth() == 8*in.width()
}

// width is the most bytes that a row takes, before it is narrowed.
func (in *input) width() int {
	if in.coded {
		return 4
	}
	if in.tensor {
		return rowBytes(in.expr.Type())
	}
	return vec.KindOf(in.expr.Type()).Width()
}

// hostRows is how many rows one goroutine prepares at a time.
const hostRows = 1 << 18

// A hostColumn computes, on the host, the vectors of one input over some rows.
type hostColumn struct {
	*input
	snapshot     source.Snapshot
	rows         span
	threads      int
	dictionaries vec.Dictionaries
	loaders      [][]*vec.Loader // by worker; stored vectors point into them
}

func (p *hostColumn) close() {
	for _, loaders := range p.loaders {
		for _, l := range loaders {
			l.Close()
		}
	}
	p.dictionaries.Close()
}

// A piece is rows [lo, hi) of one of the snapshot's batches.
type piece struct{ batch, lo, hi int }

func (p *hostColumn) pieces() (pieces []piece) {
	ends := p.snapshot.Ends
	batch := sort.Search(len(ends), func(i int) bool { return ends[i] > p.rows.lo })
	for row := p.rows.lo; row < p.rows.hi; {
		start, end := ends[batch]-p.snapshot.Batches[batch].NumRows(), min(ends[batch], p.rows.hi, row+hostRows)
		pieces = append(pieces, piece{batch, int(row - start), int(end - start)})
		row = end
		if row == ends[batch] {
			batch++
		}
	}
	return pieces
}

// A pieceReader evaluates the input for one worker.
type pieceReader struct {
	*hostColumn
	loaders   []*vec.Loader
	columns   []*vec.Vector
	used      []*expr.Column
	evaluator *expr.Evaluator
}

func (p *hostColumn) newReader(worker int) *pieceReader {
	r := &pieceReader{
		hostColumn: p, evaluator: expr.NewEvaluator(p.expr),
		loaders: make([]*vec.Loader, len(p.columns)), columns: make([]*vec.Vector, len(p.columns)),
	}
	expr.Columns(p.expr, func(c *expr.Column) {
		if r.loaders[c.Index] == nil {
			r.loaders[c.Index] = new(vec.Loader)
			r.loaders[c.Index].Share(&p.dictionaries)
			r.used = append(r.used, c)
			p.loaders[worker] = append(p.loaders[worker], r.loaders[c.Index])
		}
	})
	return r
}

// read passes the input's values to use, so many rows at a time.
func (r *pieceReader) read(part piece, rows int, use func(*vec.Vector)) error {
	batch := r.snapshot.Batches[part.batch]
	for lo := part.lo; lo < part.hi; lo += rows {
		hi := min(lo+rows, part.hi)
		for _, c := range r.used {
			v, err := r.loaders[c.Index].Load(batch.Column(r.input.columns[c.Index]).Data(), lo, hi)
			if err != nil {
				return fmt.Errorf("column %q: %w", c.Name, err)
			}
			v.Type = c.Type()
			r.columns[c.Index] = v
		}
		values, err := r.evaluator.Eval(r.columns, hi-lo)
		if err != nil {
			return err
		}
		use(values[0])
	}
	return nil
}

// values returns the vectors of an input that is not coded. Those of a stored
// column point into the table where they can.
func (p *hostColumn) values(ctx context.Context) ([]*vec.Vector, error) {
	pieces := p.pieces()
	vectors := make([]*vec.Vector, len(pieces))
	return vectors, parallel.Each(ctx, p.threads, len(pieces), func(worker, i int) error {
		r := p.newReader(worker)
		out := vec.NewBuffer(uploadType(p.expr.Type()))
		if p.stored() && out.Kind != vec.Bytes {
			return r.read(pieces[i], hostRows, func(v *vec.Vector) { vectors[i] = out.Flatten(v) })
		}
		vectors[i] = &out.Vector
		out.Data = make([]byte, 0, (pieces[i].hi-pieces[i].lo)*p.width())
		return r.read(pieces[i], state.BlockRows, func(v *vec.Vector) { appendForUpload(out, v) })
	})
}

// positions returns the vectors of positionsInput.
func (p *hostColumn) positions(ctx context.Context) ([]*vec.Vector, error) {
	vectors := make([]*vec.Vector, (p.rows.hi-p.rows.lo+hostRows-1)/hostRows)
	return vectors, parallel.Each(ctx, p.threads, len(vectors), func(_, i int) error {
		first := p.rows.lo + int64(i)*hostRows
		out := new(vec.Buffer)
		positions := vec.Make[int32](out, p.expr.Type(), int(min(hostRows, p.rows.hi-first)))
		for row := range positions {
			positions[row] = int32(first) + int32(row)
		}
		vectors[i] = &out.Vector
		return nil
	})
}

// codes returns the vectors of a coded input, numbered by the shared codebook.
//
// For dictionary-encoded rows, each entry of the dictionary is looked up once. Plain
// values take two steps, so that workers do not contend: each worker numbers them in
// a codebook of its own, and afterwards those codes are translated. In between they
// are stored complemented, which tells them from the shared codes.
func (p *hostColumn) codes(ctx context.Context, shared *sharedCodebook) ([]*vec.Vector, error) {
	pieces := p.pieces()
	known := translator{book: shared, codes: map[*vec.Vector][]int32{}}
	vectors := make([]*vec.Vector, len(pieces))
	owners := make([]int, len(pieces))
	readers := make([]*pieceReader, p.threads)
	books := make([]*codebook, p.threads)
	translations := make([][]int32, p.threads)
	err := parallel.Each(ctx, p.threads, len(pieces), func(worker, i int) error {
		if books[worker] == nil {
			readers[worker] = p.newReader(worker)
			books[worker] = newCodebook(p.expr.Type())
		}
		out := vec.NewBuffer(codeType)
		vectors[i] = &out.Vector
		owners[i] = worker
		out.Data = make([]byte, 0, 4*(pieces[i].hi-pieces[i].lo))
		return readers[worker].read(pieces[i], state.BlockRows, func(v *vec.Vector) {
			if v.Dict != nil {
				known.decode(v, vec.Extend[int32](out, v.Len))
				return
			}
			books[worker].encode(v, out)
			own := vec.Values[int32](&out.Vector)[out.Len-v.Len:]
			for row := range own {
				own[row] = ^own[row]
			}
		})
	})
	if err == nil {
		err = parallel.Each(ctx, p.threads, p.threads, func(_, worker int) error {
			if books[worker] != nil {
				translations[worker] = shared.encode(books[worker].values())
			}
			return nil
		})
	}
	if err != nil {
		return nil, err
	}
	err = parallel.Each(ctx, p.threads, len(pieces), func(_, i int) error {
		codes := vec.Values[int32](vectors[i])
		translation := translations[owners[i]]
		for row, code := range codes {
			if code < 0 {
				codes[row] = translation[^code]
			}
		}
		return nil
	})
	return vectors, errors.Join(err, shared.charge())
}
