/* A probe built outside rankstack's tree. It records the node's load, and speaks when that is high. */
#define _DEFAULT_SOURCE
#include <rankstack/component.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const struct rankstack_parameter parameters[] = {{
    .name = "percent",
    .type = RANKSTACK_INTEGER,
    .default_value = "150",
    .help = "Load, as a percentage of the node's processors, from which the report mentions it",
    .minimum = 0,
    .maximum = 100000,
}};

static const struct rankstack_manifest manifest = {
    .framework = "probe",
    .name = "load",
    .help = "The node's load average",
    .priority = 10,
    .parameters = parameters,
    .parameter_count = sizeof parameters / sizeof *parameters,
};

static const char* query(const struct rankstack_host* host) {
  (void)host;
  double load = 0;
  return getloadavg(&load, 1) == 1 ? NULL : "the load average cannot be read";
}

static void inspect(const struct rankstack_host* host, const struct rankstack_process* process,
                    struct rankstack_findings* findings) {
  (void)process;
  double load = 0;
  getloadavg(&load, 1);
  const long processors = sysconf(_SC_NPROCESSORS_ONLN);
  const long percent = (long)(100 * load) / processors;
  findings->number(findings, "percent", percent);

  if (percent >= strtol(host->parameter(host, "percent"), NULL, 10)) {
    char line[80];
    snprintf(line, sizeof line, "the load is %.1f on %ld processors", load, processors);
    findings->line(findings, line);
  }
}

static const struct rankstack_probe operations = {.inspect = inspect};

const struct rankstack_component rankstack_component_entry = {
    .version = RANKSTACK_COMPONENT_VERSION,
    .manifest = &manifest,
    .query = query,
    .operations = &operations,
};
