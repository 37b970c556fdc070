package container

import (
	"errors"
	"hardened/internal/jsonfile"
	"hardened/policy"
	"hardened/runtime"
	"hardened/sandbox/internal/holderapi"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencontainers/cgroups/systemd"
)

// Create makes a sandbox's container, and starts it.
func Create(job holderapi.Job) error {
	containers := &runtime.Runtime{
		Root: holderapi.Containers, ConfigFile: job.ConfigFile, Systemd: systemd.IsRunningSystemd(),
	}
	config, err := containers.Config()
	if err != nil {
		return err
	}
	job.Request.OwnProgram = holderapi.InsidePath
	profile, refusal := config.LastingProfile(job.Profile, job.Request)
	asked := profile
	if refusal != nil { // the create fails, and puts the refusal on record
		asked = &policy.Profile{}
	}
	bundle := holderapi.Folder(job.ID)
	err = jsonfile.Write(filepath.Join(bundle, "config.json"), newSpec(job, asked))
	if err = errors.Join(err, prepareRoot(job.Root, servesSudo(asked))); err != nil {
		return err
	}
	return createAndStart(containers, job.ID, runtime.CreateOptions{
		Bundle: bundle, Owner: job.Owner, MountsInside: true,
		// Each process would get a keyring, and the kernel gives a user only 200 keys.
		NoNewKeyring: !slices.ContainsFunc(asked.Permit.Syscalls, isKeyCall),
		Choose:       func(*policy.Config) (*policy.Profile, error) { return profile, refusal },
	})
}

func isKeyCall(name string) bool {
	return name == "keyctl" || name == "add_key" || name == "request_key"
}

func createAndStart(containers *runtime.Runtime, id string, options runtime.CreateOptions) error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	var created *runtime.Container
	first, err := ours.Start(func() (int, error) {
		container, child, err := containers.CreateChild(id, options, [3]*os.File{null, null, null})
		created = container
		return child.PID, err
	})
	if err != nil {
		return err
	}
	go first.Wait()
	if err := created.Start(); err != nil {
		return errors.Join(err, containers.Delete(id, true))
	}
	return nil
}
