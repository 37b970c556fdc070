package inside

import (
	"hardened/sandbox/internal/files"
	"hardened/sandbox/internal/wire"
	"io"
)

func (s *server) write(path string, mode *uint32) error {
	d, err := newDraft(path)
	if err != nil {
		return err
	}
	defer d.discard()
	if err := s.sendNow(files.Reply{}); err != nil {
		return err
	}
	for {
		chunk, err := wire.Read(s.in, &struct{}{})
		if err != nil {
			return err
		}
		if len(chunk) == 0 {
			break
		}
		if _, err := d.Write(chunk); err != nil {
			d.discard()
			return s.abandon(err)
		}
	}
	if err := d.commit(mode); err != nil {
		return err
	}
	return s.sendFile(path)
}

// abandon reports an error, and reads on until the client leaves. To close first could lose the report.
func (s *server) abandon(cause error) error {
	if err := s.sendNow(files.Reply{Failure: failureOf(cause)}); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, s.in)
	return err
}
