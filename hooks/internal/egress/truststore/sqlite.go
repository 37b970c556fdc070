package truststore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// What follows writes the least of SQLite's file format (sqlite.org/fileformat.html): one table, in one page.
const (
	pageSize       = 32 << 10
	fileHeaderSize = 100
)

// sqliteFile takes rows of texts, blobs, numbers below 128 and nils. A row may end before the columns do.
func sqliteFile(table string, columns []string, rows [][]any) ([]byte, error) {
	const tablePage = 2
	statement := fmt.Sprintf("CREATE TABLE %s (%s)", table, strings.Join(columns, ", "))
	schema, schemaErr := leafPage(fileHeaderSize, [][]any{{"table", table, table, tablePage, statement}})
	content, contentErr := leafPage(0, rows)
	if err := errors.Join(schemaErr, contentErr); err != nil {
		return nil, err
	}
	copy(schema, "SQLite format 3\x00")
	binary.BigEndian.PutUint16(schema[16:], pageSize)
	copy(schema[18:], []byte{1, 1, 0, 64, 32, 32}) // no write-ahead log, and the fixed payload fractions
	schema[47] = 4                                 // the schema's format
	schema[59] = 1                                 // UTF-8
	return slices.Concat(schema, content), nil
}

// leafPage has a header at start, then a pointer to each row, and the rows at its end.
func leafPage(start int, rows [][]any) ([]byte, error) {
	const tableLeaf, headerSize, largestRow = 0x0d, 8, pageSize - 35
	page := make([]byte, pageSize)
	top := pageSize
	for i, row := range rows {
		payload := record(row)
		cell := slices.Concat(varint(len(payload)), varint(i+1), payload)
		top -= len(cell)
		if len(payload) > largestRow || top < start+headerSize+2*len(rows) {
			return nil, errors.New("the rows do not fit in a page")
		}
		copy(page[top:], cell)
		binary.BigEndian.PutUint16(page[start+headerSize+2*i:], uint16(top))
	}
	page[start] = tableLeaf
	binary.BigEndian.PutUint16(page[start+3:], uint16(len(rows)))
	binary.BigEndian.PutUint16(page[start+5:], uint16(top))
	return page, nil
}

// record is for a row whose types take less than 127 bytes.
func record(row []any) []byte {
	const null, oneByte, blob, text = 0, 1, 12, 13
	var types, values []byte
	for _, value := range row {
		kind := null
		switch value := value.(type) {
		case int:
			kind = oneByte
			values = append(values, byte(value))
		case []byte:
			kind = blob + 2*len(value)
			values = append(values, value...)
		case string:
			kind = text + 2*len(value)
			values = append(values, value...)
		}
		types = append(types, varint(kind)...)
	}
	return slices.Concat(varint(len(types)+1), types, values)
}

// varint has seven bits to a byte, the highest first.
func varint(number int) []byte {
	encoded := []byte{byte(number & 0x7f)}
	for number >>= 7; number > 0; number >>= 7 {
		encoded = slices.Insert(encoded, 0, byte(number&0x7f|0x80))
	}
	return encoded
}
