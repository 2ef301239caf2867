package aggregate

import (
	"maps"
	"slices"
)

// builtIn lists the aggregates of the query language.
var builtIn = []*Function{
	count, sum, mean, minimum, maximum, anyTrue, allTrue,
	varSamp, varPop, stddevSamp, stddevPop, covarSamp, corr,
	product, median, quantileCont, quantileDisc, approxQuantile,
	countDistinct, approxCountDistinct, mode, topK,
	first, last, argMin, argMax, list, stringAgg,
}

var byName = func() map[string]*Function {
	functions := make(map[string]*Function)
	for _, f := range builtIn {
		functions[f.Name] = f
		for _, alias := range f.Aliases {
			functions[alias] = f
		}
	}
	return functions
}()

// Lookup returns the aggregate with a name or alias, given in lower case.
// The planner spells count(DISTINCT x) as count_distinct(x).
func Lookup(name string) (*Function, bool) {
	f, ok := byName[name]
	return f, ok
}

// Names returns every name and alias, sorted.
func Names() []string { return slices.Sorted(maps.Keys(byName)) }
