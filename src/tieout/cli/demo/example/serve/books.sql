insert into accounts values ('A-200', 128400.50, 'USD', '2026-03-02T16:00:00Z');
insert into positions values ('A-200', 'ACME', 300), ('A-200', 'BOLT', 75), ('A-200', 'CORD', 1200);
