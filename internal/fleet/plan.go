package fleet

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// plan returns the models that a fleet stands for now. One that is listed by name takes
// the place of any that a pattern gives. A pattern with no files, or a name that two
// patterns give, becomes a model with a Fault, so that it shows among the failures.
func (t *Trainer) plan(ctx context.Context, f *Fleet) ([]Model, error) {
	named, found := map[string]Model{}, map[string]Model{}
	for _, m := range f.Models {
		if !hasEach(m.Name) {
			named[m.Name] = m
			continue
		}
		models, err := t.expand(ctx, m)
		if isFault(err) {
			models = []Model{{Name: m.Name, Fault: err.Error()}}
		} else if err != nil {
			return nil, err
		}
		for _, m := range models {
			if _, twice := found[m.Name]; twice && m.Fault == "" {
				m.Fault = "two patterns give this name"
			}
			found[m.Name] = m
		}
	}
	maps.Copy(found, named)
	return slices.SortedFunc(maps.Values(found), func(a, b Model) int { return strings.Compare(a.Name, b.Name) }), nil
}

// expand returns a model for each text that stands for Each in the names of the data files.
func (t *Trainer) expand(ctx context.Context, pattern Model) (models []Model, err error) {
	data := map[string][]string{}
	for _, p := range pattern.Files[Data] {
		matches, err := t.buckets.match(ctx, locate(p))
		if err != nil {
			return nil, err
		}
		for _, m := range matches {
			data[m.each] = append(data[m.each], m.bucket+m.key+m.query)
		}
	}
	for each, files := range data {
		m := Model{
			Name: strings.ReplaceAll(pattern.Name, Each, each), Spec: pattern.Spec,
			Reader: fill(pattern.Reader, each), Files: map[string][]string{},
		}
		for table, places := range pattern.Files {
			m.Files[table] = fill(places, each)
		}
		m.Files[Data] = files
		models = append(models, m)
	}
	return models, nil
}

func fill(texts []string, each string) (filled []string) {
	for _, text := range texts {
		filled = append(filled, strings.ReplaceAll(text, Each, each))
	}
	return filled
}
