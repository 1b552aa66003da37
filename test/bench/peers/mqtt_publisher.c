// usage: mqtt_publisher PORT TOPIC COUNT SIZE [NAME VALUE]...
// Publishes from memory with QoS 1, up to 1000 at a time, and exits 0 once the broker has confirmed them all.
#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <stdlib.h>

static void count_confirmation(struct mosquitto* client, void* confirmed, int id, int reason,
                               const mosquitto_property* properties) {
  if (reason != MQTT_RC_SUCCESS) {
    exit(1);
  }
  ++*(int*)confirmed;
}

int main(int argc, char** argv) {
  const int count = atoi(argv[3]);
  const int size = atoi(argv[4]);
  const void* body = calloc(1, size);
  mosquitto_property* properties = NULL;
  for (int place = 5; place + 1 < argc; place += 2) {
    mosquitto_property_add_string_pair(&properties, MQTT_PROP_USER_PROPERTY, argv[place], argv[place + 1]);
  }
  int confirmed = 0;
  mosquitto_lib_init();
  struct mosquitto* client = mosquitto_new(NULL, true, &confirmed);
  mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION, MQTT_PROTOCOL_V5);
  mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
  mosquitto_publish_v5_callback_set(client, count_confirmation);
  int failed = mosquitto_connect(client, "127.0.0.1", atoi(argv[1]), 60);
  for (int sent = 0; !failed && confirmed < count;) {
    for (; !failed && sent < count && sent - confirmed < 1000; ++sent) {
      failed = mosquitto_publish_v5(client, NULL, argv[2], size, body, 1, false, properties);
    }
    failed |= mosquitto_loop(client, 1000, 1);
  }
  return failed;
}
