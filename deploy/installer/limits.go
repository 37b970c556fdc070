package main

import (
	"context"
	"errors"
	"log"
	"net/http"
	"net/url"
	"time"
)

const (
	enforcedNamespaces = "hardened/enforce=true"
	limitRangeName     = "hardened-memory"
	// memoryAnnotation has the value as it was given, since the API server respells the limit itself.
	memoryAnnotation = "hardened/memory"
	admissionAPI     = "admissionregistration.k8s.io/v1"
)

type limitRange struct {
	Metadata struct {
		metadata
		Annotations map[string]string
	}
	Spec struct {
		Limits []struct{ Default map[string]string }
	}
}

// keepDefaultLimits keeps a LimitRange in each labelled namespace. A policy cannot do that
// job, since mutating ones are off by default in Kubernetes 1.34, and a webhook would stop pods whenever it was down.
func keepDefaultLimits(ctx context.Context, owner, memory string) {
	for more := true; more; more = pause(ctx, 5*time.Second) {
		if err := reconcileLimits(ctx, owner, memory); err != nil {
			log.Print(err)
		}
	}
}

func reconcileLimits(ctx context.Context, owner, memory string) error {
	var (
		policy     struct{ Metadata metadata }
		namespaces struct{ Items []struct{ Metadata metadata } }
		ranges     struct{ Items []limitRange }
	)
	selector := "fieldSelector=status.phase%3DActive&labelSelector=" + url.QueryEscape(enforcedNamespaces)
	if err := errors.Join(
		getObject(ctx, "/apis/"+admissionAPI+"/validatingadmissionpolicies/"+owner, &policy),
		getObject(ctx, "/api/v1/namespaces?resourceVersion=0&"+selector, &namespaces),
		getObject(ctx, "/api/v1/limitranges?resourceVersion=0", &ranges),
	); err != nil {
		return err
	}
	wanted := map[string]bool{}
	present := map[string]string{}
	for _, namespace := range namespaces.Items {
		wanted[namespace.Metadata.Name] = true
	}
	for _, r := range ranges.Items {
		if r.Metadata.Name == limitRangeName {
			present[r.Metadata.Namespace] = r.Metadata.Annotations[memoryAnnotation]
		} else if r.defaultsMemory() {
			delete(wanted, r.Metadata.Namespace) // of two defaults, Kubernetes takes either
		}
	}

	var problems []error
	path := func(namespace string) string {
		return "/api/v1/namespaces/" + namespace + "/limitranges/" + limitRangeName
	}
	for namespace := range wanted {
		if present[namespace] != memory {
			target := path(namespace) + "?fieldManager=hardened&force=true"
			limits := newLimitRange(policy.Metadata, memory)
			problems = append(problems, patchObject(ctx, target, "application/apply-patch+yaml", limits))
		}
	}
	for namespace := range present {
		if !wanted[namespace] {
			_, err := callAPI(ctx, http.MethodDelete, path(namespace), "", nil)
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

func (r limitRange) defaultsMemory() bool {
	for _, limit := range r.Spec.Limits {
		if limit.Default["memory"] != "" {
			return true
		}
	}
	return false
}

func newLimitRange(policy metadata, memory string) object {
	return object{
		"apiVersion": "v1", "kind": "LimitRange",
		"metadata": object{
			"name": limitRangeName, "annotations": object{memoryAnnotation: memory},
			"ownerReferences": []object{{
				"apiVersion": admissionAPI, "kind": "ValidatingAdmissionPolicy", "name": policy.Name, "uid": policy.UID,
			}},
		},
		"spec": object{"limits": []object{{"type": "Container", "default": object{"memory": memory}}}},
	}
}
