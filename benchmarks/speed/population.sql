-- Inserts participants :first to :last, each with a device, 100 scored calls over a year, 25 assessments and an alert.
-- Calls are inserted in chronological order, as in production, so each participant's rows are spread over the table.
SET LOCAL session_replication_role = replica;
CREATE TEMPORARY TABLE new_participants ON COMMIT DROP AS
    SELECT participant_number, gen_random_uuid() AS id, gen_random_uuid() AS device_id
    FROM generate_series(:first, :last) participant_number;
CREATE TEMPORARY TABLE new_calls ON COMMIT DROP AS
    SELECT gen_random_uuid() AS id, new_participants.id AS participant_id, device_id, call_number,
        now() - (100 - call_number + random()) * interval '3.6 days' AS started_at
    FROM generate_series(1, 100) call_number, new_participants ORDER BY started_at;
INSERT INTO participants (id, code, sealed_name, synthetic, created_at)
    SELECT id, 'P' || lpad(participant_number::text, 6, '0'), :encrypted_name, true, now() - interval '1 year'
    FROM new_participants;
INSERT INTO care_team_members (participant_id, account_id)
    SELECT new_participants.id, accounts.id FROM new_participants, accounts
    WHERE name = CASE WHEN participant_number <= 80 THEN 'clinician' ELSE 'assessor' END;
INSERT INTO consents (id, participant_id, scope, granted_at)
    SELECT gen_random_uuid(), id, 'research', now() FROM new_participants;
INSERT INTO timelines (participant_id, model_version, revision)
    SELECT id, :model_version, :revision FROM new_participants;
INSERT INTO devices (id, participant_id, token_digest, model, enrolled_at, last_heartbeat_at)
    SELECT device_id, id, device_id, 'Model ' || participant_number % 7, now() - interval '1 year', now()
    FROM new_participants;
INSERT INTO recordings (id, participant_id, device_id, kind, started_at, utc_offset_s, received_at, time_suspect,
        excluded, sha256, size, state)
    SELECT id, participant_id, device_id, 'personal', started_at, 0, started_at, false,
        false, repeat('0', 64), 1, 'scored'
    FROM new_calls;
INSERT INTO measurements (recording_id, pipeline_version, status, clipped_share, rms, snr_db, speech)
    SELECT id, '1', 'ok', 0, 0.1, 20, '[[0, 30]]' FROM new_calls;
INSERT INTO emotions (recording_id, model_version, revision, pipeline_version, activation, valence, segments)
    SELECT id, :model_version, :revision, '1', random() / 3, -random() / 3, :segments FROM new_calls;
INSERT INTO mood_scores (recording_id, model_version, revision, label_rule, point, created_at)
    SELECT id, :model_version, :revision, '2018', CAST(:call_score AS jsonb) || jsonb_build_object('score', random_normal()),
        started_at
    FROM new_calls;
INSERT INTO assessments (id, version, participant_id, date, hamd, ymrs, author_id, blind, entered_at, recording_id)
    SELECT gen_random_uuid(), 1, participant_id, started_at, call_number % 9, call_number % 7, accounts.id, false,
        started_at, new_calls.id
    FROM new_calls, accounts WHERE call_number % 4 = 0 AND name = 'clinician';
INSERT INTO alerts (id, participant_id, kind, since, until, occurred_at, summary, evidence, urgent, shadow,
        from_history, status, raised_at)
    SELECT gen_random_uuid(), id, 'high_hamd', now(), now(), now(), 'HamD is 12.', '{}', false, false, false,
        CASE WHEN participant_number % 5 = 0 THEN 'open' ELSE 'cleared' END, now()
    FROM new_participants;
