/*
 * Collections for things that come and go all through a run. A Set or a Map that lives long leaves
 * its outgrown tables in V8's old generation, where they keep every former member alive, with all
 * that it holds, until the next full collection.
 */

/** A member's node in a list, by which it is removed. */
export interface ListNode<T> {
  member: T | undefined;
  before: ListNode<T> | undefined;
  after: ListNode<T> | undefined;
}

/** Members in the order that they came. */
export class LinkedList<T extends object> {
  size = 0;
  private head: ListNode<T> | undefined;
  private tail: ListNode<T> | undefined;

  get first(): T | undefined {
    return this.head?.member;
  }

  add(member: T): ListNode<T> {
    const spot: ListNode<T> = { member, before: this.tail, after: undefined };
    if (this.tail === undefined) this.head = spot;
    else this.tail.after = spot;
    this.tail = spot;
    this.size++;
    return spot;
  }

  /** Returns false if the node had already been removed. */
  remove(spot: ListNode<T> | undefined): boolean {
    if (spot?.member === undefined) return false;
    const { before, after } = spot;
    if (before === undefined) this.head = after;
    else before.after = after;
    if (after === undefined) this.tail = before;
    else after.before = before;
    spot.member = spot.before = spot.after = undefined;
    this.size--;
    return true;
  }

  shift(): T | undefined {
    const { first } = this;
    this.remove(this.head);
    return first;
  }

  members(): T[] {
    const members: T[] = [];
    for (let spot = this.head; spot !== undefined; spot = spot.after) members.push(spot.member!);
    return members;
  }
}

/** Members by key. */
export class KeyedList<Key, T extends object> {
  private readonly boxes = new Map<Key, { member: T | undefined }>();

  get size(): number {
    return this.boxes.size;
  }

  get(key: Key): T | undefined {
    return this.boxes.get(key)?.member;
  }

  add(key: Key, member: T): void {
    this.boxes.set(key, { member });
  }

  remove(key: Key): void {
    const box = this.boxes.get(key);
    if (box !== undefined) box.member = undefined;
    this.boxes.delete(key);
  }

  members(): T[] {
    return Array.from(this.boxes.values(), ({ member }) => member!);
  }
}
