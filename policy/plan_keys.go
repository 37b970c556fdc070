package policy

import (
	"cmp"
	"fmt"
	"hardened/internal/codes"
	"slices"
	"strings"
)

const (
	keyAnnotation = "hardened.key"
	maxFieldValue = 128
)

// ChosenKey is a credential's file that one container gets from among those that its profile offers.
type ChosenKey struct {
	// Env is the credential's variable, and Folder holds all that it offers.
	Env, Folder, File string
}

// planKeys fills in the fields of each credential's file, so that the monitor gets a plain path.
func (pl *planner) planKeys(plan *Plan, request *Request) error {
	isUsed := false
	for i := range plan.Egress.Credentials {
		credential := &plan.Egress.Credentials[i]
		offered := offerOf(credential.File)
		if !offered.hasFields() {
			continue
		}
		isUsed = isUsed || offered.has(keyField)
		what := fmt.Sprintf("a key for %s from %s", credential.Env, offered)
		file, err := pl.fill(offered, request, what)
		if err != nil {
			return err
		}
		isReserved := func(other offer) bool { return other.reserves(file, offered) }
		if slices.Contains(request.OwnFiles, file) || slices.ContainsFunc(pl.profile.offers, isReserved) {
			return Refuse(codes.Invalid, what, "the config has another use for "+file,
				advise("keep the keys that it offers in a folder of their own"))
		}
		credential.File = file
		plan.ChosenKeys = append(plan.ChosenKeys, ChosenKey{credential.Env, offered.top(), file})
		pl.changed(inNetwork, "the profile offers "+offered.String(),
			"chose the key in %s for %s", file, credential.Env)
	}
	// The container would otherwise run on a shared key, where it meant to use its own.
	if plan.Spec.Annotations[keyAnnotation] != "" && !isUsed && plan.Egress.HasGate() {
		why := fmt.Sprintf("no credential of the profile %s has %s in its file", pl.profile.Name, keyField)
		return refuseInvalid(fmt.Sprintf("the annotation %q", keyAnnotation), why)
	}
	return nil
}

func (pl *planner) fill(offered offer, request *Request, what string) (string, error) {
	if why := pl.profile.Origin.Caller.whyNotOffered(offered); why != "" {
		return "", refuseInvalid(what, why)
	}
	values := map[string]string{
		namespaceField: pl.profile.Origin.Caller.Namespace,
		containerField: request.DockerName,
		keyField:       strings.TrimSpace(request.Spec.Annotations[keyAnnotation]),
	}
	var file strings.Builder
	for _, part := range offered {
		switch value := values[part]; {
		case part == keyField && value == "":
			fix := advise("choose one with %s", pl.profile.spell(annotationOption, keyAnnotation, "NAME"))
			return "", Refuse(codes.Invalid, what, "the container has chosen none", fix)
		case isField(part) && !isFieldValue(value):
			const format = "%s is %.64q, and must be 1 to %d letters, digits, - and _"
			return "", refuseInvalid(what, fmt.Sprintf(format, part, value, maxFieldValue))
		default:
			file.WriteString(cmp.Or(value, part))
		}
	}
	return file.String(), nil
}

func isFieldValue(text string) bool {
	const characters = nameCharacters + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return text != "" && len(text) <= maxFieldValue && strings.Trim(text, characters) == ""
}

// whyNotOffered is empty if the operator controls which of the files a caller's container can name.
// Whoever calls Docker is the operator. Other engines may take annotations from the image.
func (c Caller) whyNotOffered(offered offer) string {
	switch isPod := c.Kind == PodCaller; {
	case offered.has(namespaceField) && !isPod:
		return "only Kubernetes, through containerd or CRI-O, vouches for a namespace"
	case offered.has(containerField) && !c.isDocker():
		return "only Docker vouches for a container's name"
	case isPod && !offered.has(namespaceField):
		return fmt.Sprintf("a pod writes its own annotations, so the path needs %s too", namespaceField)
	case !isPod && !c.isDocker():
		return "only a Docker container or a pod can choose a key"
	}
	return ""
}

func (c Caller) isDocker() bool { return c.Kind == DockerCaller || c.Kind == ComposeCaller }
