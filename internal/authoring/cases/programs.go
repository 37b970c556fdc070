package cases

import (
	"errors"
	"hardened/policy"
	"path"

	"github.com/kballard/go-shellquote"
)

// parseCommand wants the program's path, since only the image knows what is on its PATH.
func parseCommand(line string) ([]string, error) {
	args, err := shellquote.Split(line)
	if err != nil {
		return nil, errors.New("a quote or an escape is left open")
	}
	if len(args) == 0 || !path.IsAbs(args[0]) {
		return nil, errors.New(`it must begin with a program's absolute path, such as "/usr/bin/python3"`)
	}
	return args, nil
}

func runQuestion(line string) (question, error) {
	args, err := parseCommand(line)
	if len(args) > 1 {
		err = errors.New("it takes a program alone, since only the arguments of an exec are checked")
	}
	return func(c container) error {
		if c.Task.IsOneProgram {
			return denied("require.one_program kills a container that starts another", c.Profile.OneProgramHint())
		}
		return c.mayExecute(c.Task.FirstScope(), c.image.resolve(args[0]))
	}, err
}

func execQuestion(line string) (question, error) {
	args, err := parseCommand(line)
	return func(c container) error {
		file := c.image.resolve(args[0])
		follow := func(name string) (string, bool) { return c.image.resolve(name), true }
		command := policy.Command{Args: args, Program: policy.Program{Name: file, Target: file}, Follow: follow}
		scope, err := c.ChooseTool(command, c.image.allowlists(c.Task, file))
		if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
			return denied(refusal.Why, refusal.Hint)
		}
		return errors.Join(err, c.mayExecute(scope, file))
	}, err
}

func (c container) mayExecute(scope, file string) error {
	if lacking, ok := c.image.allowlists(c.Task, file).Permits(scope, file); !ok {
		return denied("programs does not list it", c.Profile.ProgramHint(lacking, file))
	}
	return nil
}
