#include "inspect_graph.h"

#include "text.h"

#include <inttypes.h>
#include <string.h>

typedef const sn_import_port *port_getter(const sn_module *model, size_t index);

static void put_port_lines(const sn_module *model, const char *title, port_getter *get) {
  enum { LONGEST_SIZE = 48 };
  printf("%s:\n", title);
  const sn_import_port *port;
  for (size_t i = 0; (port = get(model, i)); i++) {
    char shape[SN_MAX_RANK * (LONGEST_SIZE + 2) + 32], *end = stpcpy(shape, port->is_list ? "list of [" : "[");
    for (int axis = 0; port->has_shape && axis < port->shape.count; axis++) {
      const char *name = port->size_names[axis] ? port->size_names[axis] : "?";
      if (axis) end = stpcpy(end, ", ");
      if (port->shape.at[axis] < 0)
        end += snprintf(end, LONGEST_SIZE + 1, "%.*s", LONGEST_SIZE, name);
      else
        end += snprintf(end, LONGEST_SIZE + 1, "%" PRId64, port->shape.at[axis]);
    }
    (void)snprintf(end, 16, "%s]%s", port->has_shape ? "" : "...", port->optional ? " or none" : "");
    put_tensor_line(stdout, port->has_dtype ? sn_dtype_name(port->dtype) : "?", shape, port->name);
  }
}

void show_graph_table(const sn_module *model) {
  printf("%s graph\n", sn_import_format(model));
  put_port_lines(model, "inputs", sn_import_input);
  put_port_lines(model, "outputs", sn_import_output);
  printf("ops:\n");
  const char *name;
  for (size_t i = 0, count; (name = sn_import_op(model, i, &count)); i++) {
    printf("%5zu ", count);
    put_plain(stdout, name);
    putchar('\n');
  }
  printf("tensors:\n");
}

/* A free size is its name, or null. */
static void put_json_shape(const sn_import_port *port) {
  putchar('[');
  for (int axis = 0; axis < port->shape.count; axis++) {
    if (axis) printf(", ");
    if (port->shape.at[axis] >= 0)
      printf("%" PRId64, port->shape.at[axis]);
    else if (port->size_names[axis])
      put_json_string(stdout, port->size_names[axis]);
    else
      printf("null");
  }
  putchar(']');
}

static void put_json_ports(const sn_module *model, const char *key, port_getter *get) {
  printf("\"%s\": [", key);
  const sn_import_port *port;
  for (size_t i = 0; (port = get(model, i)); i++) {
    printf("%s{\"name\": ", i ? ", " : "");
    put_json_string(stdout, port->name);
    if (port->has_dtype) printf(", \"dtype\": \"%s\"", sn_dtype_name(port->dtype));
    if (port->has_shape) {
      printf(", \"shape\": ");
      put_json_shape(port);
    }
    printf("%s%s}", port->is_list ? ", \"list\": true" : "", port->optional ? ", \"optional\": true" : "");
  }
  printf("], ");
}

void show_graph_json(const sn_module *model) {
  printf("\"format\": \"%s\", ", sn_import_format(model));
  put_json_ports(model, "inputs", sn_import_input);
  put_json_ports(model, "outputs", sn_import_output);
  printf("\"ops\": {");
  const char *name;
  for (size_t i = 0, count; (name = sn_import_op(model, i, &count)); i++) {
    if (i) printf(", ");
    put_json_string(stdout, name);
    printf(": %zu", count);
  }
  printf("}, ");
}
