package sweep

import (
	"path/filepath"
	"slices"

	"reprise/internal/recipe"
	"reprise/internal/secret"
)

// Site is where and how a cell's server runs.
type Site struct {
	recipe.Site
	// Unique makes the names of containers and of the disk tier's folder new.
	Unique   string
	HubCache string
}

// Command is a process as it is started, and what removes its container.
type Command struct {
	recipe.Process
	Cleanup []string
	// EmptyDisk removes what it wrote to the disk tier, if this user may not.
	EmptyDisk []string
}

// Commands returns what starts the cell's server, and the files that it needs. It sets the site's DiskDir.
func (c *Cell) Commands(site *Site) (commands []Command, files map[string]string) {
	mounts := slices.Clone(c.Mounts)
	if c.Offload.Path != "" && c.Engine != "sim" {
		site.DiskDir = filepath.Join(c.Offload.Path, "reprise-"+site.Unique)
		mounts = append(mounts, site.DiskDir+":"+site.DiskDir)
	}
	if filepath.IsAbs(c.Model) {
		mounts = append(mounts, c.Model+":"+c.Model+":ro")
	}
	processes, files := c.Launch.Processes(site.Site)
	if len(files) > 0 {
		mounts = append(mounts, site.Dir+":"+site.Dir+":ro")
	}
	container := recipe.Container{
		Runtime:  c.Runtime,
		Name:     "reprise-" + site.Unique,
		Image:    c.Launch.Image,
		Mounts:   mounts,
		HubCache: site.HubCache,
	}
	for _, p := range processes {
		wrapped, cleanup := container.Wrap(p, c.Deployment, c.Launch.GPUs, len(processes) > 1)
		commands = append(commands, Command{wrapped, cleanup, container.Emptier(site.DiskDir)})
	}
	return commands, files
}

// Script is Commands for a shell, without secrets.
func (c Cell) Script(site Site, secrets *secret.Set) string {
	c.Launch = c.Launch.Masked(secrets)
	commands, files := c.Commands(&site)
	var processes []recipe.Process
	for _, command := range commands {
		processes = append(processes, command.Process)
	}
	return recipe.Script(processes, files, site.Site)
}
