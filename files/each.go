package files

// OpenEach is [Open], but gives every file as a table of its own, with its own
// schema and no columns from its folders. That is how agg.Engine.Merge takes
// partial states. The caller releases the datasets.
func OpenEach(paths []string, options ...Option) ([]*Dataset, error) {
	c := newConfig(options)
	c.noLabels = true
	names, err := expand(paths, c.warn)
	if err != nil {
		return nil, err
	}
	datasets := make([]*Dataset, len(names))
	for i, name := range names {
		if datasets[i], err = open([]string{name}, c); err != nil {
			for _, opened := range datasets[:i] {
				opened.Release()
			}
			return nil, err
		}
	}
	return datasets, nil
}

// Name returns the path of the dataset's first file, for messages.
func (d *Dataset) Name() string { return d.files[0].name }
