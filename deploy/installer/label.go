package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// handlerLabel, followed by a handler's name, is what that handler's RuntimeClass selects nodes by.
	handlerLabel = "handler.hardened/"
	nodeTimeout  = 2 * time.Minute
	nodesPath    = "/api/v1/nodes/"
)

type handlerStatus struct{ Name string }

type nodeObject struct {
	Metadata metadata
	Status   struct {
		RuntimeHandlers []handlerStatus
		NodeInfo        nodeInfo
	}
}

// awaitNode reads a node once it has some handlers. It outlasts an API server that another installer is restarting.
func awaitNode(ctx context.Context, name string, handlers []string) (nodeObject, error) {
	waiting, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	for {
		var current nodeObject
		err := getObject(ctx, nodesPath+name, &current)
		if err == nil {
			err = current.offers(handlers)
		}
		if err == nil || !pause(waiting, 2*time.Second) {
			return current, err
		}
	}
}

// labelNode opens the node to the pods of just these handlers, once containerd has them.
func labelNode(ctx context.Context, name string, handlers []string) error {
	current, err := awaitNode(ctx, name, handlers)
	if err != nil {
		return err
	}
	patch := object{"metadata": object{"labels": current.labelChanges(handlers)}}
	return patchObject(ctx, nodesPath+name, "application/merge-patch+json", patch)
}

func (n nodeObject) offers(handlers []string) error {
	for _, name := range handlers {
		// containerd 1 reports none at all, and has to be taken on trust.
		if reported := n.Status.RuntimeHandlers; len(reported) > 0 && !slices.Contains(reported, handlerStatus{name}) {
			return fmt.Errorf("the kubelet does not report the handler %s; "+
				"check the chart's containerd.config and containerd.restart", name)
		}
	}
	return nil
}

func (n nodeObject) labelChanges(handlers []string) object {
	changes := object{}
	for label := range n.Metadata.Labels {
		if strings.HasPrefix(label, handlerLabel) {
			changes[label] = nil
		}
	}
	for _, name := range handlers {
		changes[handlerLabel+name] = "true"
	}
	return changes
}
