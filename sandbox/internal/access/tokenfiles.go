package access

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hardened/internal/node/nodekey"
	"hardened/internal/node/rootfile"
	"hardened/internal/plaintext"
	"hardened/sandbox/internal/errkind"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"
)

const minTokenLength = 16

// holderName leaves out what editors put beside a file, and the folders that Kubernetes has in a Secret's.
var holderName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@+-]*$`)

// TokenPlaces say where the tokens are. Each file has one, whose holder is known by the file's name.
type TokenPlaces struct {
	OperatorFiles, SubmitterFiles []string
	OperatorDirs, SubmitterDirs   []string
}

// IsEmpty means that there can never be a token.
func (p TokenPlaces) IsEmpty() bool {
	return len(slices.Concat(p.OperatorFiles, p.SubmitterFiles, p.OperatorDirs, p.SubmitterDirs)) == 0
}

type tokenFile struct {
	path   string
	holder Caller
	// isInDir means that nobody has named the file, so that only root must have been able to put it there.
	isInDir bool
}

func (f tokenFile) read() (TokenHash, error) {
	read := rootfile.ReadSecret
	if f.isInDir {
		read = rootfile.ReadTrustedSecret
	}
	token, err := read(f.path)
	if err == nil && len(token) < minTokenLength {
		err = fmt.Errorf("the token in %s has fewer than %d characters", f.path, minTokenLength)
	}
	return sha256.Sum256([]byte(token)), err
}

// reading is what all the files had at one time. It spares a caller the reading of every file but its own.
type reading struct {
	byHash   map[TokenHash]tokenFile
	byHolder map[Caller]tokenFile
	// stale is when they are to be read again, since another file may by then have a known token or name.
	stale time.Time
}

// tokenFiles is the [TokenSource] of the process that is root.
type tokenFiles struct {
	named []tokenFile
	dirs  map[Role][]string
	last  atomic.Pointer[reading]
	// salt keeps a version from telling anything of its token.
	salt string

	reloading sync.Mutex
	problems  []string
}

// ReadTokens wants a good token in each file.
func ReadTokens(operators, submitters []string) (*Tokens, error) {
	return TokenPlaces{OperatorFiles: operators, SubmitterFiles: submitters}.Read()
}

// Read wants a good token in each file that is named. Of a bad one in a folder it only warns.
func (p TokenPlaces) Read() (*Tokens, error) {
	t := &tokenFiles{dirs: map[Role][]string{Operator: p.OperatorDirs, Submitter: p.SubmitterDirs}}
	t.salt = rand.Text()
	for i, path := range slices.Concat(p.OperatorFiles, p.SubmitterFiles) {
		holder := Caller{filepath.Base(path), Submitter}
		if i < len(p.OperatorFiles) {
			holder.Role = Operator
		}
		t.named = append(t.named, tokenFile{path: path, holder: holder})
	}
	_, problems := readAll(t.named)
	_, unlisted := t.list()
	if err := errors.Join(append(problems, unlisted...)...); err != nil {
		return nil, err
	}
	t.Reload()
	return &Tokens{TokenSource: t}, nil
}

func (t *tokenFiles) list() (files []tokenFile, problems []error) {
	for role, dirs := range t.dirs {
		for _, dir := range dirs {
			entries, err := os.ReadDir(dir)
			if err != nil {
				problems = append(problems, fmt.Errorf("the folder of tokens cannot be read: %w", err))
			}
			for _, entry := range entries {
				if name := entry.Name(); holderName.MatchString(name) && !entry.IsDir() {
					files = append(files, tokenFile{filepath.Join(dir, name), Caller{name, role}, true})
				}
			}
		}
	}
	return files, problems
}

// readAll leaves out a file that is bad, and a name or a token that two files have.
func readAll(files []tokenFile) (_ *reading, problems []error) {
	names := map[string]int{}
	for _, file := range files {
		names[file.holder.Name]++
	}
	r := &reading{byHash: map[TokenHash]tokenFile{}, byHolder: map[Caller]tokenFile{}}
	first := map[TokenHash]tokenFile{}
	for _, file := range files {
		hash, err := file.read()
		other, isShared := first[hash]
		switch {
		case names[file.holder.Name] > 1:
			err = fmt.Errorf("two token files are named %s, and their holders could not be told apart",
				file.holder.Name)
		case err != nil:
			r.byHolder[file.holder] = file // it may be mended before the next reload
		case isShared:
			delete(r.byHash, hash)
			delete(r.byHolder, other.holder)
			err = fmt.Errorf("%s has the same token as %s, so neither is admitted", file.path, other.holder.Name)
		default:
			first[hash] = file
			r.byHash[hash] = file
			r.byHolder[file.holder] = file
		}
		if err != nil {
			problems = append(problems, err)
		}
	}
	return r, problems
}

// Reload warns once of each problem, which shuts out only the holders that it is about.
func (t *tokenFiles) Reload() {
	t.reloading.Lock()
	defer t.reloading.Unlock()
	t.reload()
}

// recent has one caller read the files again, and keeps no other waiting.
func (t *tokenFiles) recent() *reading {
	if time.Now().After(t.last.Load().stale) && t.reloading.TryLock() {
		defer t.reloading.Unlock()
		t.reload()
	}
	return t.last.Load()
}

// reload needs the lock.
func (t *tokenFiles) reload() {
	began := time.Now()
	listed, unlisted := t.list()
	read, problems := readAll(slices.Concat(t.named, listed))
	read.stale = began.Add(max(tokenCheckInterval, restFactor*time.Since(began)))
	t.last.Store(read)
	known := t.problems
	t.problems = nil
	for _, problem := range append(problems, unlisted...) {
		if !slices.Contains(known, problem.Error()) {
			logrus.Warn(plaintext.Line(problem.Error()))
		}
		t.problems = append(t.problems, problem.Error())
	}
}

func (t *tokenFiles) Confirm(hash TokenHash) (caller Caller, isKnown bool) {
	if file, wasKnown := t.recent().byHash[hash]; wasKnown {
		if current, err := file.read(); err == nil && current == hash {
			return file.holder, true
		}
	}
	return Caller{}, false
}

// current is the zero hash for root, unless an operator's file has that name.
func (t *tokenFiles) current(caller Caller) (hash TokenHash, hasToken bool) {
	if file, isListed := t.recent().byHolder[caller]; isListed {
		if hash, err := file.read(); err == nil {
			return hash, true
		}
	}
	return TokenHash{}, caller == Root
}

func (t *tokenFiles) Version(caller Caller) string {
	own, hasToken := t.current(caller)
	if !hasToken {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(t.salt+string(own[:]))))
}

func (t *tokenFiles) Derive(caller Caller, purpose string) (string, error) {
	own, hasToken := t.current(caller)
	if !hasToken {
		return "", errkind.Forbidden.Errorf("%s no longer has a token", caller.Name)
	}
	derived, err := nodekey.Derive("sandbox token", string(own[:]), purpose)
	return hex.EncodeToString(derived), err
}
