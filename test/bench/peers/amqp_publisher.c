// usage: amqp_publisher PORT ADDRESS COUNT SIZE [NAME VALUE]...
// Sends durable messages from memory, up to 1000 at a time, and exits 0 once the broker has accepted them all.
#include <proton/engine.h>
#include <proton/message.h>
#include <proton/proactor.h>
#include <proton/sasl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pn_message_t* make_message(int argc, char** argv) {
  pn_message_t* message = pn_message();
  pn_message_set_durable(message, true);
  pn_message_set_inferred(message, true);
  pn_data_put_binary(pn_message_body(message), pn_bytes(atoi(argv[4]), calloc(1, atoi(argv[4]))));
  pn_data_t* properties = pn_message_properties(message);
  pn_data_put_map(properties);
  pn_data_enter(properties);
  for (int place = 5; place < argc; ++place) {
    pn_data_put_string(properties, pn_bytes(strlen(argv[place]), argv[place]));
  }
  return message;
}

static pn_link_t* open_sender(pn_proactor_t* proactor, const char* port, const char* address) {
  pn_connection_t* connection = pn_connection();
  pn_connection_set_container(connection, "bare");
  pn_connection_open(connection);
  pn_session_t* session = pn_session(connection);
  pn_session_open(session);
  pn_link_t* sender = pn_sender(session, "bare");
  pn_terminus_set_address(pn_link_target(sender), address);
  pn_terminus_set_durability(pn_link_target(sender), PN_DELIVERIES);
  pn_link_set_snd_settle_mode(sender, PN_SND_UNSETTLED);
  pn_link_open(sender);
  pn_transport_t* transport = pn_transport();
  pn_sasl(transport);
  char broker[PN_MAX_ADDR];
  pn_proactor_addr(broker, sizeof broker, "127.0.0.1", port);
  pn_proactor_connect2(proactor, connection, transport, broker);
  return sender;
}

int main(int argc, char** argv) {
  const int count = atoi(argv[3]);
  pn_message_t* message = make_message(argc, argv);
  pn_proactor_t* proactor = pn_proactor();
  pn_link_t* sender = open_sender(proactor, argv[1], argv[2]);
  pn_rwbytes_t buffer = pn_rwbytes_null;
  for (int sent = 0, accepted = 0; accepted < count;) {
    pn_event_batch_t* events = pn_proactor_wait(proactor);
    for (pn_event_t* event; (event = pn_event_batch_next(events));) {
      if (pn_event_type(event) == PN_TRANSPORT_CLOSED) {
        return 1;
      }
      if (pn_event_type(event) == PN_DELIVERY) {
        if (pn_delivery_remote_state(pn_event_delivery(event)) != PN_ACCEPTED) {
          return 1;
        }
        pn_delivery_settle(pn_event_delivery(event));
        ++accepted;
      }
      for (; sent < count && sent - accepted < 1000 && pn_link_credit(sender) > 0; ++sent) {
        pn_delivery(sender, pn_dtag((const char*)&sent, sizeof sent));
        pn_message_send(message, sender, &buffer);
      }
    }
    pn_proactor_done(proactor, events);
  }
  return 0;
}
