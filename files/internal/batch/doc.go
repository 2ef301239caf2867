// Package batch holds what the readers of all file formats share.
//
// A format presents a file as a [Part], which opens into splits that yield records
// in the file's own types, from the reusable memory of a [Pool].
//
// Files of one dataset may differ. [Unify] finds a type that holds a column of all
// of them, and [Convert] widens each batch to it, failing rather than rounding.
//
// A [Condition] tests a query's bound against what statistics or folder names say
// of some rows. It errs towards reading them, since the filter still runs.
package batch
