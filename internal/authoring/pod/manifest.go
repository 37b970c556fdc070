// Package pod reads Kubernetes manifests, and makes the request that containerd would for each container.
package pod

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"go.yaml.in/yaml/v3"
)

const (
	// MaxSize is the size of the largest file of manifests, in bytes.
	MaxSize       = 4 << 20
	maxContainers = 1024
	maxValues     = 500_000
	maxDepth      = 100
	// maxKeys keeps decoding quick: the check for duplicates in a mapping is quadratic.
	maxKeys = 4096
)

// Container is one of a pod's.
type Container struct {
	// Name is as "Deployment shop/web, container nginx".
	Name         string
	RuntimeClass string
	Spec         *specs.Spec
}

// object is a pod, a list, or anything that has a template for a pod or a job.
type object struct {
	Kind     string
	Metadata struct {
		Name, Namespace string
		GenerateName    string `yaml:"generateName"`
		Annotations     map[string]string
	}
	Items []yaml.Node
	Spec  yaml.Node
}

// Parse returns the containers of every pod in a stream of YAML or JSON documents. It passes over other objects.
func Parse(name string, content []byte) ([]Container, error) {
	var r reader
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = r.measure(&document, 0)
		}
		if err == nil {
			err = r.read(&document)
		}
		if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
			problem, _, _ := strings.Cut(mismatch.Errors[0], " into ") // the rest names Go's types
			err = errors.New(strings.Replace(problem, "cannot unmarshal !!", "unexpected ", 1))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %s", name, strings.TrimPrefix(err.Error(), "yaml: "))
		}
	}
	if len(r.containers) == 0 {
		return nil, fmt.Errorf("%s: there is no pod with a container in it, and no template for one", name)
	}
	return r.containers, nil
}

type reader struct {
	containers []Container
	values     int
}

// measure follows aliases, by which a small file can stand for a vast one.
func (r *reader) measure(node *yaml.Node, depth int) error {
	r.values++
	switch {
	case r.values > maxValues || depth > maxDepth:
		return fmt.Errorf("more than %d values, or nested more than %d deep, once aliases are followed",
			maxValues, maxDepth)
	case node.Kind == yaml.MappingNode && len(node.Content) > 2*maxKeys:
		return fmt.Errorf("line %d: more than %d keys in one mapping", node.Line, maxKeys)
	case node.Alias != nil:
		return r.measure(node.Alias, depth+1)
	}
	for _, child := range node.Content {
		if err := r.measure(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) read(node *yaml.Node) error {
	var o object
	if err := node.Decode(&o); err != nil {
		return err
	}
	for _, item := range o.Items {
		if err := r.read(&item); err != nil {
			return err
		}
	}
	namespace := cmp.Or(o.Metadata.Namespace, "default")
	title := fmt.Sprintf("%s %s/%s", o.Kind, namespace, cmp.Or(o.Metadata.Name, o.Metadata.GenerateName))
	if !strings.EqualFold(o.Kind, "Pod") {
		template, err := o.podTemplate()
		if err != nil || template == nil {
			return err
		}
		o = *template
	}
	var p pod
	if err := o.Spec.Decode(&p); err != nil {
		return err
	}
	for _, c := range append(p.InitContainers, p.Containers...) {
		spec, err := p.request(c, namespace, o.Metadata.Annotations)
		if err != nil {
			return fmt.Errorf("%s, container %s: %w", title, c.Name, err)
		}
		r.containers = append(r.containers, Container{title + ", container " + c.Name, p.RuntimeClassName, spec})
		if len(r.containers) > maxContainers {
			return fmt.Errorf("more than %d containers", maxContainers)
		}
	}
	return nil
}

// podTemplate returns nil if there is none.
func (o object) podTemplate() (*object, error) {
	var spec struct {
		Template    yaml.Node
		JobTemplate struct{ Spec struct{ Template yaml.Node } } `yaml:"jobTemplate"`
	}
	if !isMapping(o.Spec) {
		return nil, nil
	}
	if err := o.Spec.Decode(&spec); err != nil {
		return nil, err
	}
	for _, node := range []yaml.Node{spec.Template, spec.JobTemplate.Spec.Template} {
		if isMapping(node) {
			template := &object{}
			return template, node.Decode(template)
		}
	}
	return nil, nil
}

func isMapping(node yaml.Node) bool {
	return node.Kind == yaml.MappingNode || node.Kind == yaml.AliasNode
}
