package archive

import (
	"bytes"
	"errors"
	"slices"
	"testing"
)

func sample() []byte {
	a := New()
	Put(a, "flags", []uint8{1, 2, 3})
	Put(a.Sub("net"), "weights", []float32{0.5, -2})
	Put(a.Sub("net"), "none", []int64{})
	return a.Encode(`{"format": 1}`)
}

func TestRoundTrip(t *testing.T) {
	a, manifest, err := Decode(sample())
	if err != nil || manifest != `{"format": 1}` {
		t.Fatalf("manifest %q, error %v", manifest, err)
	}
	if got := GetN[float32](a.Sub("net"), "weights", 2); !slices.Equal(got, []float32{0.5, -2}) {
		t.Errorf("weights = %v", got)
	}
	if got := Get[uint8](a, "flags"); !slices.Equal(got, []uint8{1, 2, 3}) || a.Err() != nil {
		t.Errorf("flags = %v, error %v", got, a.Err())
	}
	if !bytes.Equal(a.Encode(manifest), sample()) {
		t.Error("encoding again gave other bytes")
	}
}

func TestReadingKeepsTheFirstError(t *testing.T) {
	for want, read := range map[string]func(Archive){
		"net.bias: no F32 array of that name":    func(a Archive) { Get[float32](a, "bias") },
		"net.weights: no F64 array of that name": func(a Archive) { Get[float64](a, "weights") },
		"net.weights: 2 values, want 3":          func(a Archive) { GetN[float32](a, "weights", 3) },
	} {
		a, _, _ := Decode(sample())
		read(a.Sub("net"))
		Get[int32](a, "later")
		if err := a.Err(); !errors.Is(err, ErrDamaged) || err.Error() != "damaged model file: "+want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	file := sample()
	for n := range file {
		if _, _, err := Decode(file[:n]); !errors.Is(err, ErrDamaged) {
			t.Fatalf("%d of %d bytes: %v", n, len(file), err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sample())
	f.Fuzz(func(t *testing.T, file []byte) {
		a, manifest, err := Decode(file)
		if err != nil {
			return
		}
		if _, _, err := Decode(a.Encode(manifest)); err != nil {
			t.Fatalf("an accepted file does not encode again: %v", err)
		}
	})
}
