package archive

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

const metadataKey = "__metadata__"

type entry struct {
	Dtype   string   `json:"dtype"`
	Shape   []int64  `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

type metadata struct {
	Manifest string `json:"manifest"`
}

// Encode returns the file that holds the whole archive and the manifest.
func (a Archive) Encode(manifest string) []byte {
	// The widest types come first, which leaves every array aligned.
	names := slices.SortedFunc(maps.Keys(a.arrays), func(x, y string) int {
		return cmp.Or(widths[a.arrays[y].dtype]-widths[a.arrays[x].dtype], cmp.Compare(x, y))
	})
	header := map[string]any{metadataKey: metadata{manifest}}
	var end int64
	for _, name := range names {
		found := a.arrays[name]
		size := int64(len(found.data))
		header[name] = entry{found.dtype, []int64{size / int64(widths[found.dtype])}, [2]int64{end, end + size}}
		end += size
	}
	text, _ := json.Marshal(header) // strings and integers always marshal
	for len(text)%8 != 0 {
		text = append(text, ' ')
	}
	file := make([]byte, 0, 8+int64(len(text))+end)
	file = append(binary.LittleEndian.AppendUint64(file, uint64(len(text))), text...)
	for _, name := range names {
		file = append(file, a.arrays[name].data...)
	}
	return file
}

// Decode opens a file that Encode wrote. The archive refers to file's bytes.
func Decode(file []byte) (a Archive, manifest string, err error) {
	if len(file) < 8 || binary.LittleEndian.Uint64(file) > uint64(len(file)-8) {
		return a, "", fmt.Errorf("%w: the header is cut short", ErrDamaged)
	}
	size := binary.LittleEndian.Uint64(file)
	var header map[string]struct {
		entry
		metadata
	}
	if err := json.Unmarshal(file[8:8+size], &header); err != nil {
		return a, "", fmt.Errorf("%w: header: %w", ErrDamaged, err)
	}
	manifest = header[metadataKey].Manifest
	delete(header, metadataKey)

	a, data := New(), file[8+size:]
	var total int64
	for name, e := range header {
		lo, hi, width := e.Offsets[0], e.Offsets[1], int64(widths[e.Dtype])
		inside := 0 <= lo && lo <= hi && hi <= int64(len(data))
		whole := width > 0 && len(e.Shape) == 1 && (hi-lo)%width == 0 && (hi-lo)/width == e.Shape[0]
		if a.Require(inside && whole, "%q: its type, shape and byte range disagree", name) {
			a.arrays[name] = array{e.Dtype, data[lo:hi]}
			total += hi - lo
		}
	}
	a.Require(total == int64(len(data)), "the arrays take %d bytes of %d", total, len(data))
	return a, manifest, a.Err()
}
