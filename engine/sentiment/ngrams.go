package sentiment

import (
	"context"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/internal/parallel"
)

const (
	buckets     = 1 << 22 // that features are hashed into
	maxFeatures = 1 << 18 // that a model keeps, the commonest
)

// features returns the distinct buckets of a text's words, stems, pairs of stems and
// runs of letters, in order.
func features(words []string) (found []uint32) {
	const stem, run, reach = 5, 4, 4
	var key []byte
	add := func(kind byte, a, b string) {
		key = append(append(append(append(key[:0], kind), a...), ' '), b...)
		found = append(found, crc32.ChecksumIEEE(key)%buckets)
	}
	stemOf := func(word string) string { return word[:min(len(word), stem)] }
	for i, word := range words {
		add('w', word, "")
		add('s', stemOf(word), "")
		for gap, next := range words[i+1 : min(len(words), i+1+reach)] {
			if add('p', stemOf(word), stemOf(next)); gap == 0 {
				add('b', stemOf(word), stemOf(next))
			}
		}
		for rest := "^" + word + "$"; len(rest) >= run; rest = rest[1:] {
			add('r', rest[:run], "")
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// ngrams is a support vector machine for each class against the others. A feature
// that a text has takes the value |ln P(feature|class)/P(feature|other classes)|, as in
// Wang and Manning, "Baselines and Bigrams" (2012), and the text is scaled to length 1.
type ngrams struct {
	buckets []uint32 // of the features kept, ascending
	// For each class, the features' values, and their weights followed by a bias.
	values, weights [Classes][]float32
}

// places turns buckets into the indices of those that are kept.
func (m *ngrams) places(found []uint32) []uint32 {
	kept := found[:0]
	for _, bucket := range found {
		if at, ok := slices.BinarySearch(m.buckets, bucket); ok {
			kept = append(kept, uint32(at))
		}
	}
	return kept
}

// margin returns a text's score, and what scales the text to length 1.
func (m *ngrams) margin(class int, places []uint32) (margin, scale float32) {
	values, weights := m.values[class], m.weights[class]
	squares := float32(1e-12)
	for _, at := range places {
		margin, squares = margin+values[at]*weights[at], squares+values[at]*values[at]
	}
	scale = float32(1 / math.Sqrt(float64(squares)))
	return margin*scale + weights[len(values)], scale
}

func (m *ngrams) score(texts []text) []Scores {
	const toLogit = 3 // about what a margin is worth, so that blends start out near their answer
	scores := make([]Scores, len(texts))
	for i, t := range texts {
		places := m.places(features(t.words))
		for c := range Classes {
			margin, _ := m.margin(c, places)
			scores[i][c] = toLogit * float64(margin)
		}
	}
	return scores
}

func fitNGrams(ctx context.Context, l *lesson) (scorer, error) {
	rows, counts := make([][]uint32, len(l.train)), make([]uint8, buckets)
	for i, t := range l.train {
		rows[i] = features(t.words)
		for _, bucket := range rows[i] {
			counts[bucket] = min(counts[bucket], math.MaxUint8-1) + 1
		}
	}
	m := &ngrams{}
	for least := 2; least == 2 || len(m.buckets) > maxFeatures; least += least / 2 {
		m.buckets = m.buckets[:0]
		for bucket, count := range counts {
			if int(count) >= least {
				m.buckets = append(m.buckets, uint32(bucket))
			}
		}
	}
	for i := range rows {
		rows[i] = m.places(rows[i])
	}
	return m, parallel.Each(ctx, Classes, func(class int) error {
		m.weigh(class, rows, l.train)
		return m.separate(ctx, class, rows, l)
	})
}

// weigh sets the features' values for a class, with Laplace smoothing.
func (m *ngrams) weigh(class int, rows [][]uint32, texts []text) {
	n := len(m.buckets)
	counts, totals := make([][2]float64, n), [2]float64{float64(n), float64(n)}
	for i, row := range rows {
		side := int(indicator(texts[i].class == class))
		for _, at := range row {
			counts[at][side]++
		}
		totals[side] += float64(len(row))
	}
	m.values[class], m.weights[class] = make([]float32, n), make([]float32, n+1)
	for at, count := range counts {
		m.values[class][at] = float32(math.Abs(math.Log((count[1] + 1) / totals[1] / ((count[0] + 1) / totals[0]))))
	}
}

// separate minimises ‖w‖²/2 + cost·Σ hinge² by coordinate descent on the dual (Hsieh
// et al., 2008).
func (m *ngrams) separate(ctx context.Context, class int, rows [][]uint32, l *lesson) error {
	const cost, epochs, tolerance = 4, 50, 0.02
	values, weights, duals := m.values[class], m.weights[class], make([]float32, len(rows))
	random := rand.New(rand.NewPCG(l.Seed, uint64(class)))
	for epoch, largest := 0, float32(1); epoch < epochs && largest > tolerance && ctx.Err() == nil; epoch++ {
		largest = 0
		for _, i := range random.Perm(len(rows)) {
			y := float32(2*indicator(l.train[i].class == class) - 1)
			margin, scale := m.margin(class, rows[i])
			change := max(-duals[i], (1-y*margin-duals[i]/(2*cost))/(2+1.0/(2*cost))) // the row and the bias each have length 1
			if change == 0 {
				continue
			}
			for _, at := range rows[i] {
				weights[at] += change * y * scale * values[at]
			}
			weights[len(values)] += change * y
			duals[i], largest = duals[i]+change, max(largest, change, -change)
		}
	}
	return ctx.Err()
}

func (m *ngrams) save(a archive.Archive) {
	archive.Put(a, "buckets", m.buckets)
	for c := range Classes {
		archive.Put(ofClass(a, c), "values", m.values[c])
		archive.Put(ofClass(a, c), "weights", m.weights[c])
	}
}

func loadNGrams(a archive.Archive, _ *lexicon) scorer {
	m := &ngrams{buckets: archive.Get[uint32](a, "buckets")}
	for c := range Classes {
		m.values[c], m.weights[c] = bounded[float32](ofClass(a, c), "values", len(m.buckets)), bounded[float32](ofClass(a, c), "weights", len(m.buckets)+1)
	}
	return m
}
