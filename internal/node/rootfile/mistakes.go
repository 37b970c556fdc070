package rootfile

import (
	"hardened/internal/node/nodesize"
	"hardened/policy"
)

// ConfigMistakes returns a function that lists what is wrong with a config, as the next container would find it.
// The list is never nil.
func ConfigMistakes(path string, optional bool) func() []policy.Mistake {
	reloader := Reloader[[]policy.Mistake]{Path: path, IsOptional: optional, Parse: findMistakes}
	return func() []policy.Mistake {
		mistakes, err := reloader.Load()
		if err != nil {
			return []policy.Mistake{{Problem: err.Error()}}
		}
		return append([]policy.Mistake{}, mistakes...)
	}
}

func findMistakes(files []policy.File) ([]policy.Mistake, error) {
	size, err := nodesize.Read()
	if err != nil {
		return nil, err
	}
	config, err := policy.LoadConfig(files, policy.Node{Size: size})
	if err != nil {
		return nil, err
	}
	return config.Mistakes(), nil
}
