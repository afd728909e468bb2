import kafkajs, { type Assignment, type PartitionAssigner } from 'kafkajs';

const { MemberMetadata, MemberAssignment } = kafkajs.AssignerProtocol;
const plain = { version: 0, userData: Buffer.alloc(0) };

/**
 * Kafka's range assignment. One group may read several topics through different members, and the
 * assigner of kafkajs would give all of them the topics of whichever member leads the group.
 */
export const rangeAssigner: PartitionAssigner = ({ cluster }) => ({
  name: 'range',
  version: plain.version,

  protocol: ({ topics }) => ({
    name: 'range',
    metadata: MemberMetadata.encode({ ...plain, topics }),
  }),

  async assign(group) {
    const members = group.members
      .map(({ memberId, memberMetadata }) => ({
        memberId,
        topics: MemberMetadata.decode(memberMetadata)?.topics ?? [],
        assignment: {} as Assignment,
      }))
      .sort((a, b) => (a.memberId < b.memberId ? -1 : 1));
    const topics = [...new Set(members.flatMap((member) => member.topics))];
    await cluster.addMultipleTargetTopics(topics);
    for (const topic of topics) {
      const readers = members.filter((member) => member.topics.includes(topic));
      const left = cluster.findTopicPartitionMetadata(topic).map((_, partition) => partition);
      readers.forEach(({ assignment }, served) => {
        assignment[topic] = left.splice(0, Math.ceil(left.length / (readers.length - served)));
      });
    }
    return members.map(({ memberId, assignment }) => ({
      memberId,
      memberAssignment: MemberAssignment.encode({ ...plain, assignment }),
    }));
  },
});
