// A plugin in plain C. Its activity counts the lines of a body of any size, and refuses one that has too few.
#include <inttypes.h>
#include <sluice/abi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PARAM_MINIMUM };

static const sluice_param minimum = {
    .size = sizeof(sluice_param),
    .type = SLUICE_PARAM_INTEGER,
    .name = SLUICE_STR("Minimum"),
    .help = SLUICE_STR("A body with fewer lines is invalid."),
    .fallback = SLUICE_STR("0"),
    .maximum = INT64_MAX,
};
static const sluice_param* const params[] = {[PARAM_MINIMUM] = &minimum};

typedef struct {
  int64_t minimum;
} Settings;

static sluice_status create(void* self, sluice_values values, void** instance, sluice_error* error) {
  (void)self;
  Settings* settings = calloc(1, sizeof *settings);
  if (settings == NULL) {
    snprintf(error->message, sizeof error->message, "out of memory");
    return SLUICE_UNAVAILABLE;
  }
  for (size_t place = 0; place < values.count; ++place) {
    if (values.items[place]->param == PARAM_MINIMUM) {
      settings->minimum = values.items[place]->number;
    }
  }
  *instance = settings;
  return SLUICE_OK;
}

typedef struct {
  int64_t lines;
  bool inside_line;
} Count;

static sluice_status count_piece(void* self, sluice_str piece, sluice_error* error) {
  (void)error;
  Count* count = self;
  for (size_t place = 0; place < piece.size; ++place) {
    count->lines += count->inside_line ? 0 : 1;
    count->inside_line = piece.data[place] != '\n';
  }
  return SLUICE_OK;
}

static sluice_status count_lines(void* instance, sluice_run* run, sluice_error* error) {
  const Settings* settings = instance;
  const sluice_body* body = run->api->body(run);
  Count count = {0, false};
  const sluice_status status = body->api->read(body, 0, UINT64_MAX, (sluice_sink){&count, count_piece}, error);
  if (status != SLUICE_OK) {
    return status;
  }
  if (count.lines < settings->minimum) {
    snprintf(error->message, sizeof error->message, "it has %" PRId64 " lines, and needs %" PRId64, count.lines,
             settings->minimum);
    return SLUICE_INVALID;
  }
  char digits[24];
  snprintf(digits, sizeof digits, "%" PRId64, count.lines);
  const sluice_header header = {SLUICE_STR("LineCount"), {digits, strlen(digits)}, SLUICE_HEADER_LONG};
  return run->api->set_header(run, &header, error);
}

static sluice_status declare(sluice_host* host, sluice_registrar* registrar, void** self, sluice_error* error) {
  (void)host;
  (void)self;
  const sluice_declaration declaration = {
      .size = sizeof declaration,
      .name = SLUICE_STR("EXAMPLE_LINE_COUNT"),
      .summary = SLUICE_STR("Sets the header LineCount to the number of lines in the body."),
      .takes = SLUICE_KIND_FILE | SLUICE_KIND_MESSAGE | SLUICE_KIND_TEXT,
      .params = params,
      .param_count = 1,
      .create = create,
      .destroy = free,
  };
  const sluice_activity activity = {sizeof activity, &declaration, count_lines};
  return registrar->api->add_activity(registrar, &activity, error);
}

const sluice_plugin* sluice_plugin_entry(void) {
  static const sluice_plugin plugin = {
      .size = sizeof plugin,
      .abi_major = SLUICE_ABI_MAJOR,
      .abi_minor = SLUICE_ABI_MINOR,
      .name = SLUICE_STR(SLUICE_PLUGIN_NAME),
      .version = SLUICE_STR(SLUICE_PLUGIN_VERSION),
      .declare = declare,
  };
  return &plugin;
}
