package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/plaintext"
	"path/filepath"
	"slices"

	"github.com/tailscale/hujson"
)

// docker is daemon.json, and the flags of the dockerd that reads it.
type docker struct {
	o     Options
	file  configFile
	words []string
}

func openDocker(o Options) (docker, error) {
	words := slices.Concat(commandLine(o.runningProcess("dockerd", "/run/docker.pid")), o.unitWords("docker"))
	path := cmp.Or(o.pathFlag(words, "--config-file"), o.root+"/etc/docker/daemon.json")
	if o.EngineConfig != "" && o.EngineConfig != path {
		path = o.EngineConfig
		words = nil
	}
	file, err := readConfigFile(path)
	return docker{o, file, words}, err
}

func (d docker) files() []configFile { return []configFile{d.file} }

func (d docker) shim() (bool, string) { return dockerMajor() >= leastDockerForShim, "" }

func (d docker) strip(content []byte) ([]byte, error) { return registerWithDocker(d.o, content, nil) }

func (d docker) register(handlers []handler) ([][]byte, error) {
	edited, err := registerWithDocker(d.o, d.file.content, handlers)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.file.path, err)
	}
	name := flagValue(d.words, "--default-runtime")
	if hasOurName(name) && parseDockerConfig(edited).Runtimes[name] == nil {
		return nil, stillTheDefault(name, "--default-runtime on dockerd's command line")
	}
	return [][]byte{edited}, nil
}

// dockerConfig is what is read of daemon.json, apart from edits.
type dockerConfig struct {
	Runtimes map[string]any
	Default  string `json:"default-runtime"`
}

func parseDockerConfig(content []byte) (config dockerConfig) {
	_ = json.Unmarshal(plaintext.Decode(content), &config)
	return config
}

// DockersDefault returns the runtime that Docker gives a container which names none, if that is one of ours.
func DockersDefault(o Options) string {
	d, _ := openDocker(o)
	name := cmp.Or(flagValue(d.words, "--default-runtime"), parseDockerConfig(d.file.content).Default)
	if hasOurName(name) {
		return name
	}
	return ""
}

// registerWithDocker edits daemon.json as a tree, which keeps the order and the spelling of all that is not ours.
func registerWithDocker(o Options, config []byte, handlers []handler) ([]byte, error) {
	config = plaintext.Decode(config)
	if len(bytes.TrimSpace(config)) == 0 {
		config = []byte("{}")
	}
	if err := checkJSON(config); err != nil {
		return nil, err
	}
	tree, err := hujson.Parse(bytes.TrimSpace(config))
	if err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	top, ok := tree.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("not a plain JSON object, which is all that Docker reads")
	}
	if old := find(top, "runtimes"); old == nil || old.Value.Kind() == 'n' {
		set(top, "runtimes", &hujson.Object{})
	}
	runtimes, ok := tree.Find("/runtimes").Value.(*hujson.Object)
	if !ok {
		return nil, errors.New(`"runtimes" is not an object`)
	}

	runtimes.Members = slices.DeleteFunc(runtimes.Members, func(m hujson.ObjectMember) bool {
		return isStale(o, m, handlers)
	})
	for _, h := range handlers {
		if err := setRuntime(o, runtimes, h); err != nil {
			return nil, err
		}
	}
	if name := textOf(tree.Find("/default-runtime")); hasOurName(name) && find(runtimes, name) == nil {
		return nil, stillTheDefault(name, "default-runtime")
	}
	if len(runtimes.Members) == 0 {
		remove(top, "runtimes")
	}
	if len(top.Members) == 0 {
		return nil, nil
	}
	tree.Standardize() // what a removal leaves may stand for a trailing comma
	var indented bytes.Buffer
	if err := json.Indent(&indented, tree.Pack(), "", "  "); err != nil {
		return nil, err
	}
	return append(indented.Bytes(), '\n'), nil
}

func (d docker) apply(config []byte) string {
	if parseDockerConfig(config).Runtimes == nil {
		return "To apply it, run: systemctl restart docker " +
			`(a reload keeps the old runtimes when the config has no "runtimes")`
	}
	return "To apply it, run: systemctl reload docker"
}

// checkJSON is as strict as Docker, and names the line.
func checkJSON(config []byte) error {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(config, new(json.RawMessage)))
	if !ok {
		return nil
	}
	at := max(syntax.Offset-1, 0)
	problem := syntax.Error()
	read := config[:at]
	switch trimmed := bytes.TrimSpace(read); {
	case bytes.HasPrefix(config[at:], []byte("//")), bytes.HasPrefix(config[at:], []byte("/*")), config[at] == '#':
		problem = "Docker allows no comments"
	case bytes.HasSuffix(trimmed, []byte(",")) && (config[at] == '}' || config[at] == ']'):
		read = read[:bytes.LastIndexByte(read, ',')]
		problem = "Docker allows no comma after the last item"
	}
	return fmt.Errorf("line %d: not valid JSON: %s", 1+bytes.Count(read, []byte("\n")), problem)
}

// isStale reports whether install wrote an entry, and has no more use for it.
func isStale(o Options, entry hujson.ObjectMember, handlers []handler) bool {
	name := textOf(&entry.Name)
	flags := flagsOf(&entry.Value)
	switch {
	case !o.isOurProgram(programOf(&entry.Value)), hasHandler(handlers, name):
		return false
	case len(handlers) > 0 && o.Config == "" && flagValue(flags, "--config") != "":
		return false // its profile is in a config that we have not read
	}
	return name == runtimeName || name == runtimeName+"-"+flagValue(flags, "--profile")
}

// setRuntime adds an entry, or updates one and keeps what the operator has added to it.
func setRuntime(o Options, runtimes *hujson.Object, h handler) error {
	entry := find(runtimes, h.name)
	if entry == nil {
		entry = set(runtimes, h.name, &hujson.Object{})
	} else if !o.isOurProgram(programOf(entry)) {
		return fmt.Errorf("the runtime %q is there already, and its path is not %s; "+
			"rename or remove it first", h.name, o.Program)
	}
	fields := entry.Value.(*hujson.Object) // it has a path, or is new
	flags := withFlags(flagsOf(entry), h.flags)
	if isShim(h.program) {
		return setShim(fields, h, flags)
	}
	remove(fields, "runtimeType", "options")
	set(fields, "path", hujson.String(h.program))
	if len(flags) > 0 {
		list := &hujson.Array{}
		for _, word := range flags {
			list.Elements = append(list.Elements, hujson.Value{Value: hujson.String(word)})
		}
		set(fields, "runtimeArgs", list)
	}
	return nil
}

func setShim(fields *hujson.Object, h handler, flags []string) error {
	if from, to, profile := findFlag(flags, "--profile"); profile == flagValue(h.flags, "--profile") {
		flags = slices.Delete(flags, from, to)
	}
	if len(flags) > 0 {
		return fmt.Errorf("the runtime %q has the flags %q, which the shim cannot be given; "+
			"remove them first, or use --shim=false", h.name, flags)
	}
	remove(fields, "path", "runtimeArgs")
	set(fields, "runtimeType", hujson.String(h.program))
	return nil
}

func programOf(entry *hujson.Value) string {
	return cmp.Or(textOf(entry.Find("/path")), textOf(entry.Find("/runtimeType")))
}

// flagsOf gives a shim's entry as the flags that would do the same.
func flagsOf(entry *hujson.Value) (flags []string) {
	if profile, isKnown := layout.ProfileOfShim(filepath.Base(programOf(entry))); isKnown && profile != "" {
		flags = append(flags, "--profile", profile)
	}
	if list := entry.Find("/runtimeArgs"); list != nil {
		_ = json.Unmarshal(list.Pack(), &flags) // Docker takes nothing but a list of strings either
	}
	return flags
}
