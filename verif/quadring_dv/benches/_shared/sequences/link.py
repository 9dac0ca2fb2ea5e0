"""Messages for the link between dies."""

from constrainedrandom import RandObj

from quadring.spec.packet import PACKET_WORDS
from quadring_dv import ConstrainedSequence, StallBursts, VirtualSequence
from quadring_dv.benches._shared.link_traffic import destination_masks

_AROUND_A_PACKET = range(PACKET_WORDS - 1, PACKET_WORDS + 2)


class Messages(ConstrainedSequence):
    """Bands and grants from one die. A band's rows are short, or end near a packet's end."""

    count = 6
    most_words = 2 * PACKET_WORDS + 2

    def constrain(self, item: RandObj) -> None:
        sender = self.agent.get_parent()
        item.add_rand_var("is_grant", domain={False: 2, True: 1})
        item.add_rand_var("dies", domain=destination_masks(sender.ring, sender.die))
        item.add_rand_var("groups", domain=range(1, 9))
        item.add_rand_var("words", domain=[*range(1, 9), *_AROUND_A_PACKET])
        item.add_constraint(
            lambda groups, words: groups * words <= self.most_words, ("groups", "words")
        )


class Broadcasts(Messages):
    """Bands for every other die, which pass the dateline."""

    count = 2

    def constrain(self, item: RandObj) -> None:
        super().constrain(item)
        others = self.agent.get_parent().ring - 1
        item.add_constraint(lambda dies: dies.bit_count() == others, ("dies",))
        item.add_constraint(lambda is_grant: not is_grant, ("is_grant",))


class CrossTraffic(VirtualSequence):
    """Every die sends while every destination stalls in bursts, and then all broadcast at once."""

    async def body(self) -> None:
        senders = [sender.messages for sender in self.env.senders]
        await self.together(
            *(Messages.run(sender) for sender in senders),
            *(StallBursts.run(each.words, count=8) for each in self.env.destinations),
        )
        await self.together(*(Broadcasts.run(sender) for sender in senders))
