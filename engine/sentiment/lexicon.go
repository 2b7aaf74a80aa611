package sentiment

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/nn"
)

// The bounds on what a model keeps.
const (
	maxSeen       = 30_000 // words of the training texts, the commonest
	maxUnseen     = 20_000 // other words with a pre-trained vector, the first listed
	maxCommon     = 8000
	maxDimensions = 32
)

// unknown is the id of every word that the lexicon lacks.
const unknown = 0

// Vectors give some words, commonest first, a vector each.
type Vectors struct {
	Words      []string
	Dimensions int
	Values     []float32 // the vectors, end to end
}

func (v Vectors) check() error {
	const most = 1024
	if len(v.Values) != len(v.Words)*v.Dimensions || len(v.Words) > 0 && (v.Dimensions < 1 || v.Dimensions > most) || !nn.Finite(v.Values) {
		return fmt.Errorf("vectors: each of the %d words needs the same number of finite values, from 1 to %d", len(v.Words), most)
	}
	return nil
}

// A text is its words and their ids, and in training its class.
type text struct {
	words []string
	ids   []int32
	class int
}

// A lexicon numbers words, commonest first, and gives each a vector, which is 0 if it
// has none.
type lexicon struct {
	Vectors
	ids map[string]int32
	// The ids below common are of words seen twice or more, which can have weights of
	// their own. Those below seen were seen at all.
	common, seen int
}

// newLexicon returns the lexicon of some texts, and fills in their ids.
func newLexicon(texts []text, o Options) *lexicon {
	counts := map[string]int{}
	for _, t := range texts {
		for _, word := range t.words {
			counts[word]++
		}
	}
	words := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	l := &lexicon{ids: map[string]int32{}, common: 1}
	l.add("")
	for _, word := range words[:min(len(words), maxSeen)] {
		if l.add(word); counts[word] > 1 {
			l.common = min(l.common+1, maxCommon)
		}
	}
	l.seen = len(l.Words)
	for i, t := range texts {
		texts[i].ids = l.read(t.words).ids
	}
	if len(o.Vectors.Words) > 0 {
		l.project(l.adopt(o.Vectors))
	} else {
		l.project(l.cooccurrences(texts, o.Seed))
	}
	return l
}

func (l *lexicon) add(word string) {
	l.ids[word], l.Words = int32(len(l.Words)), append(l.Words, word)
}

func (l *lexicon) read(words []string) text {
	t := text{words: words, ids: make([]int32, len(words))}
	for i, word := range words {
		t.ids[i] = l.ids[word]
	}
	return t
}

// own returns the id under which a word has weights: rare words share unknown's.
func (l *lexicon) own(id int32) int32 {
	if int(id) >= l.common {
		return unknown
	}
	return id
}

func (l *lexicon) vector(id int32) []float32 { return l.Values[int(id)*l.Dimensions:][:l.Dimensions] }

func (l *lexicon) hasVector(id int32) bool {
	return slices.ContainsFunc(l.vector(id), func(v float32) bool { return v != 0 })
}

func (l *lexicon) coverage(texts []text) float64 {
	var with, all float64
	for _, t := range texts {
		for _, id := range t.ids {
			with, all = with+indicator(l.hasVector(id)), all+1
		}
	}
	return with / all
}

// adopt returns the pre-trained vector of each id that has one, and adds words that
// only later texts may use. Of a word in several cases, the first counts.
func (l *lexicon) adopt(v Vectors) map[int32][]float32 {
	found := map[int32][]float32{}
	for i, word := range v.Words {
		word = strings.ToLower(word)
		if l.ids[word] == unknown && len(l.Words) < l.seen+maxUnseen && slices.Equal(tokens(word), []string{word}) {
			l.add(word)
		}
		if id := l.ids[word]; id != unknown && found[id] == nil {
			found[id] = v.Values[i*v.Dimensions:][:v.Dimensions]
		}
	}
	return found
}

// cooccurrences learns a vector for each common word: a random projection, of length
// 1, of its positive pointwise mutual information with the words near it. Levy and
// Goldberg (2014) show that word2vec factorises much the same matrix.
func (l *lexicon) cooccurrences(texts []text, seed uint64) map[int32][]float32 {
	const window, dimensions = 3, 128
	near := make([][]uint16, l.common) // maxCommon fits
	total := 0.0
	for _, t := range texts {
		for i, id := range t.ids {
			for j := max(0, i-window); j < min(len(t.ids), i+window+1); j++ {
				if j != i {
					near[l.own(id)], total = append(near[l.own(id)], uint16(l.own(t.ids[j]))), total+1
				}
			}
		}
	}
	directions, random := make([]float32, l.common*dimensions), rand.New(rand.NewPCG(seed, 0))
	for i := range directions {
		directions[i] = float32(random.NormFloat64())
	}
	found, counts := map[int32][]float32{}, make([]float64, l.common)
	for id := 1; id < l.common; id++ {
		sum := make([]float32, dimensions)
		for _, other := range near[id] {
			counts[other]++
		}
		for _, other := range near[id] {
			if ratio := counts[other] * total / float64(len(near[id])*len(near[other])); ratio > 1 {
				kernel.AddScaled(sum, directions[int(other)*dimensions:][:dimensions], float32(math.Log(ratio)))
			}
			counts[other] = 0
		}
		if squares := kernel.Dot(sum, sum); squares > 0 {
			found[int32(id)] = make([]float32, dimensions)
			kernel.AddScaled(found[int32(id)], sum, float32(1/math.Sqrt(float64(squares))))
		}
	}
	return found
}

// project gives the lexicon these vectors' leading principal components, scaled to a
// mean variance of 1. If they have none, every vector is 0.
func (l *lexicon) project(vectors map[int32][]float32) {
	const mostRows = 4000 // the commonest words are enough to find the components
	l.Dimensions, l.Values = maxDimensions, make([]float32, len(l.Words)*maxDimensions)
	ids := slices.Sorted(maps.Keys(vectors))
	if len(ids) < 2 {
		return
	}
	width := len(vectors[ids[0]])
	x := mat.NewDense(len(ids), width, nil)
	for j := range width {
		mean := 0.0
		for _, id := range ids {
			mean += float64(vectors[id][j])
		}
		for i, id := range ids {
			x.Set(i, j, float64(vectors[id][j])-mean/float64(len(ids)))
		}
	}
	var (
		covariance   mat.SymDense
		eigen        mat.EigenSym
		axes, scores mat.Dense
	)
	stat.CovarianceMatrix(&covariance, x.Slice(0, min(len(ids), mostRows), 0, width), nil)
	if !eigen.Factorize(&covariance, true) {
		return
	}
	kept := min(width, maxDimensions)
	l.Dimensions, l.Values = kept, l.Values[:len(l.Words)*kept]
	eigen.VectorsTo(&axes)
	scores.Mul(x, axes.Slice(0, width, width-kept, width))
	if deviation := scores.Norm(2) / math.Sqrt(float64(len(ids)*kept)); deviation > 0 {
		for i, id := range ids {
			for j, v := range scores.RawRowView(i) {
				l.vector(id)[kept-1-j] = float32(v / deviation)
			}
		}
	}
}

// dropVectors forgets what only the classifiers of vectors need.
func (l *lexicon) dropVectors() {
	for _, word := range l.Words[l.seen:] {
		delete(l.ids, word)
	}
	l.Vectors = Vectors{Words: l.Words[:l.seen]}
}

func (l *lexicon) save(a archive.Archive) {
	archive.Put(a, "words", []byte(strings.Join(l.Words, "\n")))
	archive.Put(a, "sizes", []uint16{uint16(l.common), uint16(l.Dimensions)})
	archive.Put(a, "vectors", l.Values)
}

func loadLexicon(a archive.Archive) *lexicon {
	l := &lexicon{ids: map[string]int32{}}
	for _, word := range strings.SplitN(string(archive.Get[uint8](a, "words")), "\n", 1+maxSeen+maxUnseen) {
		l.add(word)
	}
	if sizes := archive.GetN[uint16](a, "sizes", 2); sizes != nil {
		l.common, l.Dimensions = int(sizes[0]), int(sizes[1])
	}
	a.Require(l.common >= 1 && l.common <= len(l.Words) && l.Dimensions <= maxDimensions, "sizes: they are out of range")
	l.Values = bounded[float32](a, "vectors", len(l.Words)*l.Dimensions)
	return l
}
