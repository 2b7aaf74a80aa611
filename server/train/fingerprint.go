package train

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"iter"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// columnSums holds a running hash of each column of a dataset, by its path. So it
// is the same however the rows are cut into chunks.
type columnSums map[string]hash.Hash

// add hashes the columns in a message that proto.Marshal has encoded. Its single
// values, such as a symbol or a column's name, become part of their path.
func (sums columnSums) add(path string, message protoreflect.MessageDescriptor, data []byte) {
	for field, value := range fields(message, data) {
		if !field.IsList() && field.Message() == nil {
			path += fmt.Sprintf("%q", value)
		}
	}
	for field, value := range fields(message, data) {
		column := path + "/" + string(field.Name())
		if field.Message() != nil || field.IsPacked() {
			value, _ = protowire.ConsumeBytes(value)
		}
		if field.Message() != nil {
			sums.add(column, field.Message(), value)
		} else if field.IsList() {
			if sums[column] == nil {
				sums[column] = sha256.New()
			}
			sums[column].Write(value)
		}
	}
}

// fields yields the known fields of a well-formed message, each with its encoded value.
func fields(message protoreflect.MessageDescriptor, data []byte) iter.Seq2[protoreflect.FieldDescriptor, []byte] {
	return func(yield func(protoreflect.FieldDescriptor, []byte) bool) {
		for len(data) > 0 {
			number, kind, start := protowire.ConsumeTag(data)
			end := start + protowire.ConsumeFieldValue(number, kind, data[start:])
			field := message.Fields().ByNumber(number)
			if field != nil && (kind == protowire.BytesType || field.Message() == nil) && !yield(field, data[start:end]) {
				return
			}
			data = data[end:]
		}
	}
}

// total returns one hash of an encoded spec and of every column.
func (sums columnSums) total(spec []byte) string {
	all := sha256.New()
	fmt.Fprintf(all, "%x", spec)
	for _, column := range slices.Sorted(maps.Keys(sums)) {
		fmt.Fprintf(all, "%q%x", column, sums[column].Sum(nil))
	}
	return hex.EncodeToString(all.Sum(nil))
}
