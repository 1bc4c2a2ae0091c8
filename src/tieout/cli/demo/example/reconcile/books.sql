create table accounts (id text primary key, value real, currency text, as_of text);
create table positions (account text, symbol text, quantity integer);

insert into accounts values ('A-100', 48250.75, 'USD', '2026-03-02T16:00:00Z');
insert into positions values ('A-100', 'ACME', 120), ('A-100', 'BOLT', 40);
