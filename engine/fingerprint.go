package engine

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"

	"github.com/metagate/metagate/engine/bars"
)

// fingerprint hashes the values that a gate's training reads. It does not depend on
// the order of symbols or columns, or on how the data was cut into chunks.
func (h *history) fingerprint(l *layout) string {
	sum := sha256.New()
	hashColumns := func(columns []bars.Column) {
		for _, wanted := range l.Columns {
			if c := bars.Find(columns, wanted.Name); c != nil {
				hashTexts(sum, c.Name)
				hashNumbers(sum, c.Numbers)
				hashTexts(sum, c.Texts...)
			}
		}
	}
	for i := range h.symbols {
		s := &h.symbols[i]
		hashTexts(sum, s.Symbol)
		hashNumbers(sum, s.Time)
		hashNumbers(sum, s.Open, s.High, s.Low, s.Close, s.Volume)
		hashNumbers(sum, s.Side)
		hashColumns(s.Extra)
	}
	hashTexts(sum, h.trades.GetSymbol()...)
	hashNumbers(sum, h.trades.GetTime(), h.trades.GetExitTime())
	hashNumbers(sum, h.trades.GetSide())
	hashNumbers(sum, h.trades.GetNetReturn())
	hashColumns(h.columns)
	return hex.EncodeToString(sum.Sum(nil))
}

// Writing to a hash never fails.

func hashNumbers[T int32 | int64 | float64](sum hash.Hash, columns ...[]T) {
	var buffer []byte
	for _, column := range columns {
		_, _ = fmt.Fprintln(sum, len(column))
		for part := range slices.Chunk(column, 4096) {
			buffer, _ = binary.Append(buffer[:0], binary.LittleEndian, part)
			sum.Write(buffer)
		}
	}
}

func hashTexts(sum hash.Hash, texts ...string) {
	buffer := binary.AppendUvarint(nil, uint64(len(texts)))
	sum.Write(buffer)
	for _, text := range texts {
		buffer = append(binary.AppendUvarint(buffer[:0], uint64(len(text))), text...)
		sum.Write(buffer)
	}
}
