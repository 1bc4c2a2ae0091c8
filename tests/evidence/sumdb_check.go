// Checks bundles, one a line on standard input, with Go's transparency log packages and docs/formats.md alone.
package main

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type bundle struct {
	Key, Old, Checkpoint string
	Entry                struct {
		Index                        int64
		Kind, Time, Previous, Digest string
	}
	Inclusion   []string
	Consistency struct{ Hashes []string }
}

func open(text, key string) (tree tlog.Tree, err error) {
	verifier, err := note.NewVerifier(key)
	if err != nil {
		return
	}
	signed, err := note.Open([]byte(text), note.VerifierList(verifier))
	if err != nil {
		return
	}
	lines := strings.Split(signed.Text, "\n")
	if tree.N, err = strconv.ParseInt(lines[1], 10, 64); err == nil {
		tree.Hash, err = tlog.ParseHash(lines[2])
	}
	return
}

func hashes(texts []string) []tlog.Hash {
	proof := make([]tlog.Hash, len(texts))
	for i, text := range texts {
		hex.Decode(proof[i][:], []byte(text))
	}
	return proof
}

func check(b bundle) string {
	tree, err := open(b.Checkpoint, b.Key)
	old, oldErr := open(b.Old, b.Key)
	if err != nil || oldErr != nil {
		return fmt.Sprint("checkpoint: ", err, oldErr)
	}
	e := b.Entry
	leaf := fmt.Sprintf("tieout/entry/v1\n%d\n%s\n%s\n%s\n%s\n", e.Index, e.Kind, e.Time, e.Previous, e.Digest)
	if err := tlog.CheckRecord(hashes(b.Inclusion), tree.N, tree.Hash, e.Index, tlog.RecordHash([]byte(leaf))); err != nil {
		return fmt.Sprint("inclusion: ", err)
	}
	if err := tlog.CheckTree(hashes(b.Consistency.Hashes), tree.N, tree.Hash, old.N, old.Hash); err != nil {
		return fmt.Sprint("consistency: ", err)
	}
	return "ok"
}

func main() {
	for input := json.NewDecoder(os.Stdin); input.More(); {
		var b bundle
		if err := input.Decode(&b); err != nil {
			panic(err)
		}
		fmt.Println(check(b))
	}
}
