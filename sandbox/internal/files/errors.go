package files

import (
	"fmt"
	"hardened/internal/plaintext"
	"hardened/sandbox/internal/errkind"
	"io/fs"
	"syscall"
)

const maxReason = 200

// meanings has all that a server's failure can be. Any other is [errkind.Broken].
var meanings = map[syscall.Errno][]error{
	syscall.ENOENT:       {errkind.NotFound, fs.ErrNotExist},
	syscall.EEXIST:       {errkind.Exists, fs.ErrExist},
	syscall.ENOTEMPTY:    {errkind.Exists, fs.ErrExist},
	syscall.EACCES:       {errkind.Forbidden, fs.ErrPermission},
	syscall.EPERM:        {errkind.Forbidden, fs.ErrPermission},
	syscall.EROFS:        {errkind.Forbidden, fs.ErrPermission},
	syscall.EINVAL:       {errkind.Invalid},
	syscall.EISDIR:       {errkind.Invalid},
	syscall.ENOTDIR:      {errkind.Invalid},
	syscall.ELOOP:        {errkind.Invalid},
	syscall.ENAMETOOLONG: {errkind.Invalid},
	syscall.EXDEV:        {errkind.Invalid},
	syscall.EBUSY:        {errkind.Invalid},
	syscall.ETXTBSY:      {errkind.Invalid},
	syscall.EFBIG:        {errkind.TooLarge},
	syscall.ENOSPC:       {errkind.NoSpace},
	syscall.EDQUOT:       {errkind.NoSpace},
	syscall.EMFILE:       {errkind.Busy},
	syscall.ENOBUFS:      {errkind.Busy},
}

var errNonsense = errkind.Broken.Errorf("the sandbox's file server has answered with nonsense")

type fileError struct {
	message string
	meaning []error
}

func (e *fileError) Error() string   { return e.message }
func (e *fileError) Unwrap() []error { return e.meaning }

func (f *Failure) errorFor(request Request) error {
	meaning, isKnown := meanings[f.Errno]
	if !isKnown {
		meaning = []error{errkind.Broken}
	}
	subject := fmt.Sprintf("%.200q", request.Path)
	if request.Operation == Move {
		subject += fmt.Sprintf(" to %.200q", request.Target)
	}
	return &fileError{subject + ": " + plaintext.Line(plaintext.Clip(f.Reason, maxReason)), meaning}
}
