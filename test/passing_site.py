"""A home in which each message on In passes some steps, and goes to Out."""
from harness import Home, adapter, params, queue, step


class PassingSite(Home):
    def __init__(self, path):
        super().__init__(path)
        self.configure(queue("In"), queue("Out"), f'<component name="host">{params(MaxBackoff=100)}</component>',
                       adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "Reader", "in", JndiDestinationKey="In"))

    def through(self, *steps):
        write = step("XPDINTEG_MESSAGE_WRITE", JndiOutputDestinationKey="Out")
        self.flow("Work", "in", step("XPDINTEG_MESSAGE_READ"), *steps, write)

    def send(self, *bodies, **headers):
        """Returns the messages that have arrived."""
        for body in bodies:
            self.put("In", body, **headers)
        self.attempt("run", "--until-idle")
        return self.take_all("Out")

    def results(self, *bodies, **headers):
        return [message["body"] for message in self.send(*bodies, **headers)]

    def reasons(self):
        return [entry["reason"] for entry in self.ask("errors", "list")]
